package gstx

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>

#include "gstx.h"

static const char *gstreamer_library(void) {
	Dl_info found;
	return dladdr(gst_init, &found) ? found.dli_fname : "";
}

static GstRegistry *new_registry(void) { return gst_object_ref_sink(g_object_new(GST_TYPE_REGISTRY, NULL)); }
*/
import "C"

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/bmatcuk/doublestar/v4"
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

// rescanWithOtherPlugins gets us a short name back when the plugin that had it is removed.
// It lists the subfolders, since GStreamer's own recursion follows a circle of links for ever.
func rescanWithOtherPlugins(plugin *gst.Plugin) {
	folders := defaultPluginFolders()
	for _, path := range installedPlugins() {
		if folder := filepath.Dir(path); !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	C.gst_plugin_add_dependency_simple((*C.GstPlugin)(plugin.Unsafe()),
		cString(strings.Join(slices.Concat(pathVariables, systemPathVariables), ":")),
		cString(strings.Join(folders, ":")), cString(".so"), C.GST_PLUGIN_DEPENDENCY_FLAG_FILE_NAME_IS_SUFFIX)
}

// takenByAnother reports whether another plugin has an element of that name. GStreamer gives a name
// to whichever plugin it scanned last, so ours must not ask for one that is taken.
func takenByAnother(name string) bool {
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
	for _, path := range installedPlugins() {
		code, _ := os.ReadFile(path) // what we cannot read, GStreamer cannot load
		if bytes.Contains(code, []byte(name+"\x00")) && !bytes.Contains(code, []byte("gst_plugin_"+PluginName+"_get_desc")) {
			files = append(files, path)
		}
	}
	return files
}

// installedPlugins looks one folder deep, through links too, as DeepStream's are behind one.
var installedPlugins = sync.OnceValue(func() (paths []string) {
	for _, folder := range slices.Concat(foldersIn(pathVariables, nil), foldersIn(systemPathVariables, defaultPluginFolders())) {
		found, _ := doublestar.Glob(os.DirFS(folder), "{,*/}*.so")
		for _, file := range found {
			path, _ := filepath.Abs(filepath.Join(folder, file))
			paths = append(paths, path)
		}
	}
	return paths
})

// offeredBy has another scanner load the plugins, since one plugin cannot load another while it
// starts. Their word is needed: GStreamer's own nvjpegenc exists only where there is a GPU.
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
