// Package shard writes and edits WebDataset shards. Their bytes depend on nothing but
// the frames and the labels.
package shard

import (
	"archive/tar"
	"errors"
	"io"
	"math"
)

// A tar file is made of blocks, and ends with a Trailer of two.
const (
	BlockSize   = 512
	TrailerSize = 2 * BlockSize
)

// Trailer returns the bytes that end an archive.
func Trailer() []byte { return make([]byte, TrailerSize) }

// Writer writes samples as tar members. It leaves the Trailer to the caller, so that the
// output of several writers can be joined into one shard.
type Writer struct {
	to     counter
	recipe Recipe
	open   *sample
	ends   []int64
}

// NewWriter returns a writer of samples.
func NewWriter(to io.Writer, recipe Recipe) *Writer {
	return &Writer{to: counter{Writer: to}, recipe: recipe}
}

// Ends returns the offset after each complete sample.
func (w *Writer) Ends() []int64 { return w.ends }

// Size returns the bytes of the complete samples.
func (w *Writer) Size() int64 {
	if len(w.ends) == 0 {
		return 0
	}
	return w.ends[len(w.ends)-1]
}

type counter struct {
	io.Writer
	size int64
}

func (c *counter) Write(data []byte) (int, error) {
	n, err := c.Writer.Write(data)
	c.size += int64(n)
	return n, err
}

func (w *Writer) writeMember(name string, pieces ...[]byte) error {
	header := &tar.Header{Name: name, Mode: 0o644}
	for _, piece := range pieces {
		header.Size += int64(len(piece))
	}
	archive := tar.NewWriter(&w.to)
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	for _, piece := range pieces {
		if _, err := archive.Write(piece); err != nil {
			return err
		}
	}
	return archive.Flush()
}

// WholeLength returns how many bytes at the start of a damaged shard are whole samples.
func WholeLength(src io.Reader) (length int64) {
	counted := &io.LimitedReader{R: src, N: math.MaxInt64}
	for from := tar.NewReader(counted); ; {
		header, err := from.Next()
		if err == nil {
			_, err = io.Copy(io.Discard, from)
		}
		if err != nil {
			return length
		} else if header.Name == keyOf(header.Name)+DescriptionExtension { // the last member of a sample
			length = (math.MaxInt64 - counted.N + BlockSize - 1) / BlockSize * BlockSize
		}
	}
}

// Without copies a shard, with a trailer, and leaves out the samples of the inputs for whose
// names drop returns true. It returns how many samples it kept.
func Without(dst io.Writer, src io.Reader, drop func(name string) bool) (kept int, err error) {
	from, to, last := tar.NewReader(src), tar.NewWriter(dst), ""
	for {
		header, err := from.Next()
		if errors.Is(err, io.EOF) {
			return kept, to.Close()
		} else if err != nil {
			return kept, err
		}
		if name, ok := NameOf(header.Name); ok && drop(name) {
			continue
		}
		if key := keyOf(header.Name); key != last {
			last, kept = key, kept+1
		}
		if err := to.WriteHeader(&tar.Header{Name: header.Name, Mode: header.Mode, Size: header.Size}); err != nil {
			return kept, err
		}
		if _, err := io.Copy(to, from); err != nil {
			return kept, err
		}
	}
}

// Count returns how many samples a shard has.
func Count(src io.Reader) (samples int, err error) {
	for from, last := tar.NewReader(src), ""; ; {
		header, err := from.Next()
		if errors.Is(err, io.EOF) {
			return samples, nil
		} else if err != nil {
			return 0, err
		} else if key := keyOf(header.Name); key != last {
			last, samples = key, samples+1
		}
	}
}
