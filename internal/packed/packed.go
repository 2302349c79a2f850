// Package packed keeps long lists of small structs in a fraction of their size, and gives any element at once.
//
// A list is cut into blocks. Within a block, each 64-bit word of the struct is stored as its distance from a straight
// line, in as few bytes as hold every such distance. So a field that is constant, or rises evenly, takes no room.
package packed

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"unsafe"
)

const (
	blockLength = 256
	// maxOpen is how many of the blocks that were last written to stay unpacked.
	maxOpen  = 4
	wordSize = 8
)

// List is a list of T, which must hold no pointer and must be aligned as an int64 is. The zero value is empty.
// Any number of goroutines may read a list that none writes to.
type List[T any] struct {
	blocks []block[T]
	length int
	// open has the numbers of the blocks that are not packed, oldest first.
	open []int
}

// block has either plain elements or a table, which never changes.
type block[T any] struct {
	plain []T
	table *table
}

// table has a row for each element, and a column for each of its words.
type table struct {
	columns []column
	rows    []byte
	rowSize int
}

// column gives the word in row n as base + n*step + the size bytes that the row has for it, shifted left.
type column struct {
	base, step  uint64
	size, shift uint8
}

// Len is the number of elements.
func (l *List[T]) Len() int { return l.length }

// At returns a copy of an element.
func (l *List[T]) At(i int) (element T) {
	l.check(i)
	if b := &l.blocks[i/blockLength]; b.table == nil {
		return b.plain[i%blockLength]
	}
	l.blocks[i/blockLength].table.read(i%blockLength, wordsOf(unsafe.Slice(&element, 1)))
	return element
}

// All returns the elements with their indices.
func (l *List[T]) All() iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for i := 0; i < l.length; i++ {
			if !yield(i, l.At(i)) {
				return
			}
		}
	}
}

// Set replaces an element. That is quick only near one that was set or appended lately.
func (l *List[T]) Set(i int, element T) {
	l.check(i)
	l.unpack(i / blockLength).plain[i%blockLength] = element
}

// Append adds an element at the end.
func (l *List[T]) Append(element T) {
	if l.length%blockLength == 0 {
		l.blocks = append(l.blocks, block[T]{})
	}
	b := l.unpack(l.length / blockLength)
	b.plain, l.length = append(b.plain, element), l.length+1
}

// Clone returns a list with the same elements. The two share each block until one of them writes to it.
func (l *List[T]) Clone() List[T] {
	for len(l.open) > 0 {
		l.packOldest()
	}
	return List[T]{blocks: slices.Clone(l.blocks), length: l.length}
}

func (l *List[T]) check(i int) {
	if i < 0 || i >= l.length {
		panic("packed: index out of range")
	}
}

func (l *List[T]) unpack(number int) *block[T] {
	b := &l.blocks[number]
	if b.plain != nil {
		return b
	}
	if len(l.open) == maxOpen {
		b.plain = l.packOldest()[:0]
	}
	for row := range min(blockLength, l.length-number*blockLength) {
		b.plain = append(b.plain, l.At(number*blockLength+row))
	}
	b.table, l.open = nil, append(l.open, number)
	return b
}

// packOldest returns the memory that the block has given up.
func (l *List[T]) packOldest() []T {
	b := &l.blocks[l.open[0]]
	plain := b.plain
	*b, l.open = block[T]{table: newTable(wordsOf(plain), len(plain))}, slices.Delete(l.open, 0, 1)
	return plain
}

func wordsOf[T any](elements []T) []uint64 {
	if unsafe.Alignof(elements[0]) != wordSize {
		panic("packed: the elements are not made of whole words")
	}
	return unsafe.Slice((*uint64)(unsafe.Pointer(&elements[0])), uintptr(len(elements))*unsafe.Sizeof(elements[0])/wordSize)
}

func newTable(words []uint64, rows int) *table {
	width := len(words) / rows
	t := &table{columns: make([]column, width)}
	for i := range t.columns {
		c := fit(words[i:], width, 0)
		if c.size > 0 {
			rise := int64(words[(rows-1)*width+i] - words[i])
			if sloped := fit(words[i:], width, uint64(rise/int64(rows-1))); sloped.size < c.size {
				c = sloped
			}
		}
		t.columns[i], t.rowSize = c, t.rowSize+int(c.size)
	}
	// Whole words are written and read, so the last may reach past its row.
	t.rows = make([]byte, rows*t.rowSize+wordSize)
	to := t.rows
	for row := range rows {
		for i, c := range t.columns {
			binary.LittleEndian.PutUint64(to, (words[row*width+i]-c.base-uint64(row)*c.step)>>c.shift)
			to = to[c.size:]
		}
	}
	return t
}

// fit returns the smallest column with that step for every width-th word. The sums may wrap around.
func fit(words []uint64, width int, step uint64) column {
	var least, most, all int64
	for i, line := 0, words[0]; i < len(words); i, line = i+width, line+step {
		distance := int64(words[i] - line)
		least, most, all = min(least, distance), max(most, distance), all|distance
	}
	shift := bits.TrailingZeros64(uint64(all))
	return column{words[0] + uint64(least), step, uint8(bits.Len64(uint64(most-least)>>shift)+7) / 8, uint8(shift)}
}

func (t *table) read(row int, words []uint64) {
	from := t.rows[row*t.rowSize:]
	for i, c := range t.columns {
		words[i] = c.base + uint64(row)*c.step
		if c.size > 0 {
			words[i] += (binary.LittleEndian.Uint64(from) & (1<<(8*c.size) - 1)) << c.shift
			from = from[c.size:]
		}
	}
}
