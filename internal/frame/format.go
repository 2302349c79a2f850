// Package frame describes pictures: their layout, colour, identity and memory.
package frame

import "slices"

// Model says what a format's components mean.
type Model uint8

// The colour models. Components come in the order of the model's name.
const (
	ModelYUV Model = iota
	ModelRGB
	ModelGray
)

// Component locates one of Y, U, V or R, G, B in memory. Offset and Step count
// samples, not bytes.
type Component struct {
	Plane, Offset, Step int
	// ShiftX and ShiftY are the base-2 logarithms of the subsampling.
	ShiftX, ShiftY int
}

// Format is a pixel layout. Formats are compared by pointer.
type Format struct {
	// Name is what GStreamer calls it.
	Name  string
	Model Model
	// Depth is the bits per sample. Above 8, samples are little-endian 16-bit
	// words. Formats that keep their data in the high bits have depth 16.
	Depth      int
	Components []Component
	// Alpha marks packed RGB whose fourth sample is opacity, not premultiplied.
	Alpha bool
	// unused counts the low bits that the format's name says are padding.
	unused int
}

// AlphaComponent is the number of the alpha sample, and its offset in a pixel.
const AlphaComponent = 3

// The formats that some stage asks for by name.
var (
	I420    = planar("I420", 8, 1, 1)
	Y42B    = planar("Y42B", 8, 1, 0)
	Y444    = planar("Y444", 8, 0, 0)
	Y444P16 = planar("Y444_16LE", 16, 0, 0)
	NV12    = semiPlanar("NV12", 8, 0, 1)
	P010    = padded("P010_10LE", 10)
	P016    = semiPlanar("P016_LE", 16, 0, 1)
	Gray8   = gray("GRAY8", 8)
	Gray16  = gray("GRAY16_LE", 16)
	RGB     = packedRGB("RGB", 3, 0, 1, 2)
	BGR     = packedRGB("BGR", 3, 2, 1, 0)
	RGBA    = withAlpha("RGBA", 8, 0, 1, 2)
	RGBA64  = withAlpha("RGBA64_LE", 16, 0, 1, 2)
	RGBP    = planarRGB("RGBP", 8, 0, 1, 2)
)

// Gray16BE is only ever written, for the stock elements that take no other gray of 16 bits.
var Gray16BE = gray("GRAY16_BE", 16)

// Formats lists every layout that can be read.
var Formats = []*Format{
	I420, NV12, Y42B, Y444, RGB, BGR, RGBP, Gray8, Gray16, P010, P016, Y444P16,
	planar("Y41B", 8, 2, 0),
	planar("I420_10LE", 10, 1, 1), planar("I422_10LE", 10, 1, 0), planar("Y444_10LE", 10, 0, 0),
	planar("I420_12LE", 12, 1, 1), planar("I422_12LE", 12, 1, 0), planar("Y444_12LE", 12, 0, 0),
	newFormat("YV12", ModelYUV, 8, []Component{{0, 0, 1, 0, 0}, {2, 0, 1, 1, 1}, {1, 0, 1, 1, 1}}),
	semiPlanar("NV21", 8, 1, 0), padded("P012_LE", 12),
	packed422("YUY2", 0, 1, 3), packed422("UYVY", 1, 0, 2),
	packedRGB("RGBx", 4, 0, 1, 2), packedRGB("BGRx", 4, 2, 1, 0),
	RGBA, withAlpha("BGRA", 8, 2, 1, 0), RGBA64,
	planarRGB("GBR", 8, 2, 0, 1), planarRGB("GBR_10LE", 10, 2, 0, 1), planarRGB("GBR_12LE", 12, 2, 0, 1),
}

// FormatNamed returns the format with that GStreamer name, or nil.
func FormatNamed(name string) *Format {
	if name == Gray16BE.Name {
		return Gray16BE
	}
	i := slices.IndexFunc(Formats, func(f *Format) bool { return f.Name == name })
	if i < 0 {
		return nil
	}
	return Formats[i]
}

func (f *Format) String() string { return f.Name }

func (f *Format) component(i int) Component {
	if f.Alpha && i == AlphaComponent {
		return Component{Offset: AlphaComponent, Step: f.Components[0].Step}
	}
	return f.Components[i]
}

// SampleSize is the bytes that one sample takes.
func (f *Format) SampleSize() int { return (f.Depth + 7) / 8 }

// Planes is the number of planes.
func (f *Format) Planes() int {
	planes := 0
	for _, c := range f.Components {
		planes = max(planes, c.Plane+1)
	}
	return planes
}

// Subsampled reports whether chroma has fewer samples than luma.
func (f *Format) Subsampled() bool { return f.Model == ModelYUV && f.Components[1].ShiftX > 0 }

func newFormat(name string, model Model, depth int, components []Component) *Format {
	return &Format{Name: name, Model: model, Depth: depth, Components: components}
}

func gray(name string, depth int) *Format {
	return newFormat(name, ModelGray, depth, []Component{{Step: 1}})
}

func planar(name string, depth, shiftX, shiftY int) *Format {
	return newFormat(name, ModelYUV, depth, []Component{{0, 0, 1, 0, 0}, {1, 0, 1, shiftX, shiftY}, {2, 0, 1, shiftX, shiftY}})
}

func semiPlanar(name string, depth, u, v int) *Format {
	return newFormat(name, ModelYUV, depth, []Component{{0, 0, 1, 0, 0}, {1, u, 2, 1, 1}, {1, v, 2, 1, 1}})
}

func padded(name string, bits int) *Format {
	f := semiPlanar(name, 16, 0, 1)
	f.unused = f.Depth - bits
	return f
}

func packed422(name string, y, u, v int) *Format {
	return newFormat(name, ModelYUV, 8, []Component{{0, y, 2, 0, 0}, {0, u, 4, 1, 0}, {0, v, 4, 1, 0}})
}

func packedRGB(name string, step, r, g, b int) *Format {
	return newFormat(name, ModelRGB, 8, []Component{{Offset: r, Step: step}, {Offset: g, Step: step}, {Offset: b, Step: step}})
}

func withAlpha(name string, depth, r, g, b int) *Format {
	f := packedRGB(name, 4, r, g, b)
	f.Depth, f.Alpha = depth, true
	return f
}

func planarRGB(name string, depth, r, g, b int) *Format {
	return newFormat(name, ModelRGB, depth, []Component{{Plane: r, Step: 1}, {Plane: g, Step: 1}, {Plane: b, Step: 1}})
}
