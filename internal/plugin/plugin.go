// Package plugin exports the function by which GStreamer loads the elements.
package plugin

import "C"

import (
	"unsafe"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/version"
)

//export gst_plugin_framepipe_get_desc
func gst_plugin_framepipe_get_desc() unsafe.Pointer {
	return registry.ExportPlugin(gst.PluginMetadata{
		MajorVersion: gst.VersionMajor, MinorVersion: gst.VersionMinor,
		Name: registry.PluginName, Description: "Video to frames, on NVIDIA GPUs or the CPU",
		Version: version.Number, License: "MIT/X11", Source: "framepipe", Package: "framepipe",
		Origin: "https://github.com/framepipe/framepipe", ReleaseDate: "2026-12-25",
		Init: func(plugin *gst.Plugin) bool { return elements.Register(plugin) == nil },
	})
}
