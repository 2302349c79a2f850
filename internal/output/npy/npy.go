// Package npy writes the header of NumPy's .npy format, version 1.0.
package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Type is an element's type, as NumPy spells it.
type Type string

// The types.
const (
	Uint8   Type = "|u1"
	Uint16  Type = "<u2"
	Float16 Type = "<f2"
	Float32 Type = "<f4"
)

// Layout describes an array in C order.
type Layout struct {
	Type  Type
	Shape []int64
}

// Stacked returns the layout with more axes in front.
func (l Layout) Stacked(lengths ...int64) Layout {
	return Layout{l.Type, slices.Concat(lengths, l.Shape)}
}

// Equal reports whether two layouts are the same.
func (l Layout) Equal(other Layout) bool {
	return l.Type == other.Type && slices.Equal(l.Shape, other.Shape)
}

// Size is the bytes of the elements.
func (l Layout) Size() int64 {
	size := int64(l.Type[2] - '0')
	for _, length := range l.Shape {
		size *= length
	}
	return size
}

// String gives the shape as Python does, for two axes or more.
func (l Layout) String() string {
	lengths := make([]string, len(l.Shape))
	for i, length := range l.Shape {
		lengths[i] = strconv.FormatInt(length, 10)
	}
	return "(" + strings.Join(lengths, ", ") + ")"
}

// HeaderSize does not depend on the shape, so a header can be written after its data.
// It has room for five axes of any array that a file can hold.
const HeaderSize = 128

// Header returns what goes before the elements.
func (l Layout) Header() []byte {
	const magic = "\x93NUMPY\x01\x00"
	header := binary.LittleEndian.AppendUint16([]byte(magic), uint16(HeaderSize-len(magic)-2))
	header = fmt.Appendf(header, "{'descr': '%s', 'fortran_order': False, 'shape': %s, }", l.Type, l)
	return append(append(header, bytes.Repeat([]byte{' '}, HeaderSize-len(header)-1)...), '\n')
}
