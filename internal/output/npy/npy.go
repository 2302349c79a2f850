// Package npy writes the header of NumPy's .npy format, version 1.0.
package npy

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
)

// HeaderSize does not depend on the shape, so a header can be written after its data.
// It has room for five axes of any array that a file can hold.
const HeaderSize = 128

var typeCodes = map[frame.DType]string{frame.Uint8: "|u1", frame.Uint16: "<u2", frame.Float16: "<f2", frame.Float32: "<f4"}

// Shape gives a tensor's shape as Python does. An array of such tensors has more axes in front.
func Shape(t frame.Tensor, front ...int64) string {
	own := t.Axes()
	axes := fmt.Sprintf("%d, %d, %d", own[0], own[1], own[2])
	for _, length := range slices.Backward(front) {
		axes = fmt.Sprintf("%d, %s", length, axes)
	}
	return "(" + axes + ")"
}

// Header returns what goes before the elements of an array with that Shape.
func Header(t frame.Tensor, front ...int64) []byte {
	const magic = "\x93NUMPY\x01\x00"
	header := binary.LittleEndian.AppendUint16([]byte(magic), uint16(HeaderSize-len(magic)-2))
	fields := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }", typeCodes[t.DType], Shape(t, front...))
	return fmt.Appendf(header, "%-*s\n", HeaderSize-len(header)-1, fields)
}
