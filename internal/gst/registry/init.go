// Package registry starts GStreamer, exports framepipe's plugin, and describes the stock
// elements, which are those of any other installed plugin.
package registry

// #cgo pkg-config: gstreamer-1.0
// #include "stock.h"
import "C"

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"unsafe"

	"github.com/go-gst/go-gst/gst"
)

// Init starts GStreamer, once, for a program that registers our elements itself. It
// takes our plugin out of the registry: loading it would start a second Go runtime.
// The scan for plugins is safe, as it runs in a process of its own.
func Init() {
	started.Do(func() {
		useBundledPlugins()
		start()
	})
}

// InitInHost is Init for a program that embeds framepipe. It leaves the environment alone,
// and allows for GStreamer having been used already.
func InitInHost() error {
	gst.Init(nil)
	if plugin := C.gst_registry_find_plugin(C.gst_registry_get(), cString(PluginName)); plugin != nil {
		defer C.gst_object_unref(C.gpointer(plugin))
		if C.gst_plugin_is_loaded(plugin) != 0 {
			return errors.New("GStreamer has already loaded framepipe's plugin, which is a second Go runtime; call Register before making any of its elements")
		}
	}
	started.Do(start)
	return nil
}

// Version is GStreamer's version.
func Version() string { return takeString(C.gst_version_string()) }

var started sync.Once

func start() {
	gst.Init(nil)
	registry := C.gst_registry_get()
	if plugin := C.gst_registry_find_plugin(registry, cString(PluginName)); plugin != nil {
		C.gst_registry_remove_plugin(registry, plugin)
		C.gst_object_unref(C.gpointer(plugin))
	}
}

// useBundledPlugins points the GStreamer of the tarball or the wheel at the plugins that
// it came with. It gets a registry of its own, as the system's lists others.
func useBundledPlugins() {
	program, _ := os.Executable()
	lib := filepath.Join(filepath.Dir(program), "..", "lib")
	scanner := filepath.Join(lib, "gst-plugin-scanner")
	if _, err := os.Stat(scanner); err != nil {
		return
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	// These come before the names without a version, and replace any that lead to the host's GStreamer.
	_ = os.Setenv("GST_PLUGIN_SCANNER_1_0", scanner)
	_ = os.Setenv("GST_PLUGIN_SYSTEM_PATH_1_0", filepath.Join(lib, "gstreamer-1.0"))
	if _, set := os.LookupEnv("GST_REGISTRY"); !set {
		_ = os.Setenv("GST_REGISTRY", filepath.Join(cache, "framepipe", "registry.bin"))
	}
}

// cString is for arguments that C does not keep.
func cString(text string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(text + "\x00"))) }

// takeString frees a GLib string, which may be NULL, and returns its text.
func takeString(text *C.gchar) string {
	defer C.g_free(C.gpointer(text))
	return C.GoString(text)
}
