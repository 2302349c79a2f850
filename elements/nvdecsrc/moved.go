package nvdecsrc

import (
	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/source"
)

// Settings is the trait.
func Settings(values []property.Value) source.Settings { return table.Apply(values).source() }

// MayBeLive is old.
func MayBeLive(values []property.Value) bool { return Settings(values).MayBeLive() }

// ReadAsFile is old.
func ReadAsFile(e *gst.Element) { element.Give(e, element.Host{IsFile: true}) }

// Paced is old.
func Paced(values []property.Value) bool { return Settings(values).Paced() }

// CheckLive is old.
func CheckLive(values []property.Value) error { s := Settings(values); return s.Sample.CheckLive() }

// SameConnection is old.
func SameConnection(a, b []property.Value) bool {
	return Settings(a).Connection == Settings(b).Connection
}

// Camera is old.
type Camera struct{ source.Control }

// Join is old.
func (c *Camera) Join(e *gst.Element) {
	element.Give(e, element.Host{Control: &c.Control})
	c.Reset()
}

// CheckRetune is old.
func (c *Camera) CheckRetune(values []property.Value) error {
	return c.Control.CheckRetune(Settings(values))
}

// Retune is old.
func (c *Camera) Retune(values []property.Value) { c.Control.Retune(Settings(values)) }
