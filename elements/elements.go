// Package elements lists framepipe's GStreamer elements.
package elements

import (
	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/elements/colorconv"
	"github.com/framepipe/framepipe/elements/frameselect"
	"github.com/framepipe/framepipe/elements/imageenc"
	"github.com/framepipe/framepipe/elements/nvdec"
	"github.com/framepipe/framepipe/elements/nvdecsrc"
	"github.com/framepipe/framepipe/elements/nvjpegenc"
	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/property"
)

// all lists every element. A new one needs no other code outside its own folder.
var all = []element.Definition{nvdecsrc.Class, nvdec.Class, frameselect.Class, colorconv.Class, nvjpegenc.Class, imageenc.Class, sink.Class}

// Register offers the elements from a plugin, or with nil in this process.
// GStreamer must have been initialised.
func Register(plugin *gst.Plugin) error {
	for _, class := range all {
		if err := class.Register(plugin); err != nil {
			return err
		}
	}
	return nil
}

// Catalog describes the elements, in the order of a usual pipeline.
func Catalog() []property.Element {
	catalog := make([]property.Element, len(all))
	for i, class := range all {
		catalog[i] = class.Describe()
	}
	return catalog
}
