// Command gstplugin is the GStreamer plugin, built with -buildmode=c-shared.
//
// It must not import "C". Go would write a header for it, and to that end run cgo on all of
// go-gst again at every build, which takes minutes.
package main

import _ "github.com/framepipe/framepipe/internal/plugin"

func main() {}
