package gstx

// #include "gstx.h"
import "C"

import (
	"os"
	"path/filepath"
	"sync"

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

var started sync.Once

func start() {
	gst.Init(nil)
	registry := C.gst_registry_get()
	if plugin := C.gst_registry_find_plugin(registry, cString(PluginName)); plugin != nil {
		C.gst_registry_remove_plugin(registry, plugin)
		C.gst_object_unref(C.gpointer(plugin))
	}
}

// useBundledPlugins points the GStreamer of the relocatable tarball at the plugins that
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
	for name, path := range map[string]string{
		"GST_PLUGIN_SCANNER":     scanner,
		"GST_PLUGIN_SYSTEM_PATH": filepath.Join(lib, "gstreamer-1.0"),
		"GST_REGISTRY":           filepath.Join(cache, "framepipe", "registry.bin"),
	} {
		if _, set := os.LookupEnv(name); !set {
			_ = os.Setenv(name, path)
		}
	}
}
