package frame

import (
	"slices"
	"sync/atomic"
)

// Plane is one plane in host memory. Data reaches at least to the end of the
// last row's samples.
type Plane struct {
	Data   []byte
	Stride int
}

// Planes are a picture's planes; those that its format lacks are empty.
type Planes [MaxPlanes]Plane

// Slice cuts a block of memory into the planes of a layout.
func (l Layout) Slice(block []byte) Planes {
	var planes Planes
	for i := range planes {
		if l.Stride[i] > 0 {
			planes[i] = Plane{block[l.Offset[i]:], l.Stride[i]}
		}
	}
	return planes
}

// Storage owns a picture's pixels.
type Storage interface {
	// Free is called once, when the last reference is released.
	Free()
}

// DeviceStorage is storage that the host cannot read.
type DeviceStorage interface {
	Storage
	// Download copies the pixels to host memory.
	Download(shape Shape, to Planes) error
}

// Picture is a counted reference to pixels in host or device memory. They do
// not change once the picture has been handed on, so stages share them freely.
type Picture struct {
	Shape
	// Planes is empty when the storage is a DeviceStorage.
	Planes  Planes
	Storage Storage
	// Still is nil unless the picture comes from a PNG, BMP or JPEG file.
	Still *Still
	// Alpha is nil unless the picture is YUV in host memory, and has opacity. GStreamer has no
	// format for most of those, so it lies beside the planes, where stock elements do not see it.
	Alpha *Alpha

	extraRefs atomic.Int32
}

// Alpha is a plane of opacity, not premultiplied, with a sample like luma's for each pixel.
type Alpha struct {
	Plane
	// Opaque is the least sample that hides all that is behind it.
	Opaque int
}

// Retain adds a reference and returns the picture.
func (p *Picture) Retain() *Picture {
	p.extraRefs.Add(1)
	return p
}

// Release drops a reference, and frees the pixels with the last one.
func (p *Picture) Release() {
	switch refs := p.extraRefs.Add(-1); {
	case refs == -1:
		p.Storage.Free()
	case refs < -1:
		panic("frame: picture released twice")
	}
}

// OnDevice reports whether the pixels are in GPU memory.
func (p *Picture) OnDevice() bool {
	_, onDevice := p.Storage.(DeviceStorage)
	return onDevice
}

// Row returns the bytes in use in one row of a host plane.
func (p *Picture) Row(plane, y int) []byte {
	rowBytes, _ := p.PlaneSize(plane)
	return p.Planes[plane].Data[y*p.Planes[plane].Stride:][:rowBytes]
}

// CopyTo copies the pixels to host planes, from wherever they are.
func (p *Picture) CopyTo(to Planes) error {
	if device, ok := p.Storage.(DeviceStorage); ok {
		return device.Download(p.Shape, to)
	}
	for i := range p.Format.Planes() {
		rowBytes, rows := p.PlaneSize(i)
		from := p.Planes[i]
		for y := range rows {
			copy(to[i].Data[y*to[i].Stride:], from.Data[y*from.Stride:][:rowBytes])
		}
	}
	return nil
}

// Host returns a new reference to the pixels in host memory, downloading them
// if they are on a device.
func (p *Picture) Host() (*Picture, error) {
	if !p.OnDevice() {
		return p.Retain(), nil
	}
	host, err := NewPicture(p.Shape)
	if err != nil {
		return nil, err
	}
	if err := p.CopyTo(host.Planes); err != nil {
		host.Release()
		return nil, err
	}
	return host, nil
}

// Packed returns what AppendPacked would append, if the pixels already lie so, and otherwise nil.
func (p *Picture) Packed() []byte {
	block, ours := p.Storage.(*Block)
	if !ours {
		return nil
	}
	layout := p.Layout(1, 1)
	for i, plane := range p.Planes[:p.Format.Planes()] {
		if plane.Stride != layout.Stride[i] || &plane.Data[0] != &block.Data[layout.Offset[i]] {
			return nil
		}
	}
	return block.Data[:layout.Size]
}

// AppendPacked appends the planes to dst, their rows without padding.
func (p *Picture) AppendPacked(dst []byte) ([]byte, error) {
	layout, start := p.Layout(1, 1), len(dst)
	dst = slices.Grow(dst, layout.Size)[:start+layout.Size]
	return dst, p.CopyTo(layout.Slice(dst[start:]))
}
