// Package elements lists framepipe's GStreamer elements.
package elements

import (
	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/elements/colorconv"
	"github.com/framepipe/framepipe/elements/nvdecsrc"
	"github.com/framepipe/framepipe/elements/nvjpegenc"
	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/property"
)

var all = []gstx.Definition{nvdecsrc.Class, colorconv.Class, nvjpegenc.Class, sink.Class}

// Register offers the elements from a plugin, or with nil in this process.
// GStreamer must have been initialised.
func Register(plugin *gst.Plugin) error {
	for _, element := range all {
		if err := element.Register(plugin); err != nil {
			return err
		}
	}
	return nil
}

// Catalog describes the elements, in the order of the main job.
func Catalog() []property.Element {
	catalog := make([]property.Element, len(all))
	for i, element := range all {
		catalog[i] = element.Describe()
	}
	return catalog
}
