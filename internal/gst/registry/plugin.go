package registry

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>

#include "stock.h"

static const char *gstreamer_library(void) {
	Dl_info found;
	return dladdr(gst_init, &found) ? found.dli_fname : "";
}

static GstRegistry *new_registry(void) { return gst_object_ref_sink(g_object_new(GST_TYPE_REGISTRY, NULL)); }
*/
import "C"

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/go-gst/go-gst/gst"
)

// PluginName is the name of the plugin that exports the elements.
const PluginName = "framepipe"

// ExportPlugin returns the descriptor for a plugin's get_desc function.
func ExportPlugin(metadata gst.PluginMetadata) unsafe.Pointer {
	register := metadata.Init
	metadata.Init = func(plugin *gst.Plugin) bool {
		rescanWithOtherPlugins(plugin)
		return register(plugin)
	}
	descriptor := metadata.Export()
	// go-gst leaves the name in Go memory, without a NUL.
	(*C.GstPluginDesc)(descriptor).name = C.CString(metadata.Name)
	return descriptor
}

// GStreamer takes the first of each pair that is set.
var (
	pathVariables       = []string{"GST_PLUGIN_PATH_1_0", "GST_PLUGIN_PATH"}
	systemPathVariables = []string{"GST_PLUGIN_SYSTEM_PATH_1_0", "GST_PLUGIN_SYSTEM_PATH"}
)

func defaultPluginFolders() []string {
	return []string{
		filepath.Join(C.GoString(C.g_get_user_data_dir()), "gstreamer-1.0", "plugins"),
		filepath.Join(filepath.Dir(C.GoString(C.gstreamer_library())), "gstreamer-1.0"),
	}
}

func foldersIn(variables, otherwise []string) []string {
	for _, variable := range variables {
		if list, set := os.LookupEnv(variable); set {
			return filepath.SplitList(list)
		}
	}
	return otherwise
}

// rescanWithOtherPlugins has GStreamer scan our plugin again when another changes, so that we get a plain name once it is free.
// It watches every entry of each folder, since GStreamer's own recursion follows a circle of links for ever.
func rescanWithOtherPlugins(plugin *gst.Plugin) {
	folders := slices.Concat(defaultPluginFolders(), pluginFolders())
	C.gst_plugin_add_dependency_simple((*C.GstPlugin)(plugin.Unsafe()),
		cString(strings.Join(slices.Concat(pathVariables, systemPathVariables), ":")),
		cString(strings.Join(folders, ":")), cString(""), C.GST_PLUGIN_DEPENDENCY_FLAG_FILE_NAME_IS_SUFFIX)
}

// TakenByAnother reports whether another plugin has an element of that name. GStreamer gives a name
// to whichever plugin it scanned last, so ours must not ask for one that is taken.
func TakenByAnother(name string) bool {
	if owner, found := ownerOf(C.gst_registry_get(), name); found {
		return owner != "" && owner != PluginName
	}
	// The scanner is a process of its own, which is shown only the plugins that have changed.
	program, _ := os.Executable()
	return filepath.Base(program) == "gst-plugin-scanner" && offeredBy(pluginsThatMention(name), name)
}

func ownerOf(registry *C.GstRegistry, name string) (plugin string, found bool) {
	feature := C.gst_registry_lookup_feature(registry, cString(name))
	if feature == nil {
		return "", false
	}
	defer C.gst_object_unref(C.gpointer(feature))
	return C.GoString(C.gst_plugin_feature_get_plugin_name(feature)), true
}

func pluginsThatMention(name string) (files []string) {
	for _, folder := range pluginFolders() {
		libraries, _ := fs.Glob(os.DirFS(folder), "*.so")
		for _, library := range libraries {
			path := filepath.Join(folder, library)
			code, _ := os.ReadFile(path) // what we cannot read, GStreamer cannot load
			if bytes.Contains(code, []byte(name+"\x00")) && !bytes.Contains(code, []byte("gst_plugin_"+PluginName+"_get_desc")) {
				files = append(files, path)
			}
		}
	}
	return files
}

// pluginFolders lists each folder that GStreamer searches. It follows links, as DeepStream's plugins are behind one.
var pluginFolders = sync.OnceValue(func() (folders []string) {
	seen := map[string]bool{}
	queue := slices.Concat(foldersIn(pathVariables, nil), foldersIn(systemPathVariables, defaultPluginFolders()))
	for ; len(queue) > 0; queue = queue[1:] {
		folder, _ := filepath.Abs(queue[0])
		folder, err := filepath.EvalSymlinks(folder)
		if err != nil || queue[0] == "" || seen[folder] || filepath.Base(folder) == ".git" {
			continue
		}
		entries, err := os.ReadDir(folder)
		seen[folder] = true
		if err == nil {
			folders = append(folders, folder)
		}
		for _, entry := range entries {
			if !entry.Type().IsRegular() {
				queue = append(queue, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return folders
})

// offeredBy reports whether one of the plugins registers that name, which only loading it can tell: GStreamer's
// own nvjpegenc exists only where there is a GPU. One plugin cannot load another while it starts, so a second scanner does.
func offeredBy(plugins []string, name string) bool {
	if len(plugins) == 0 {
		return false
	}
	folder, err := os.MkdirTemp("", "framepipe-scan-")
	if err != nil {
		return true
	}
	defer func() { _ = os.RemoveAll(folder) }()
	for _, path := range plugins {
		_ = os.Symlink(path, filepath.Join(folder, filepath.Base(path))) // GStreamer too takes the first of a file name
	}
	registry := C.new_registry()
	defer C.gst_object_unref(C.gpointer(registry))
	defer C.gst_registry_fork_set_enabled(C.gst_registry_fork_is_enabled())
	C.gst_registry_fork_set_enabled(C.TRUE)
	C.gst_registry_scan_path(registry, cString(folder))
	_, found := ownerOf(registry, name)
	return found
}
