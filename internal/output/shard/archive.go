// Package shard makes the samples of WebDataset shards. Their bytes depend on nothing but
// the frames and the labels.
package shard

import (
	"archive/tar"
	"errors"
	"io"
	"math"
)

// TrailerSize is the length of Trailer.
const TrailerSize = 1024

// Trailer returns the bytes that end an archive.
func Trailer() []byte { return make([]byte, TrailerSize) }

func writeMember(to io.Writer, name string, pieces ...[]byte) error {
	header := &tar.Header{Name: name, Mode: 0o644}
	for _, piece := range pieces {
		header.Size += int64(len(piece))
	}
	archive := tar.NewWriter(to)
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
	const block = 512
	counted := &io.LimitedReader{R: src, N: math.MaxInt64}
	for from := tar.NewReader(counted); ; {
		header, err := from.Next()
		if err == nil {
			_, err = io.Copy(io.Discard, from)
		}
		if err != nil {
			return length
		} else if header.Name == keyOf(header.Name)+DescriptionExtension { // the last member of a sample
			length = (math.MaxInt64 - counted.N + block - 1) / block * block
		}
	}
}

// Without copies a shard, trailer and all, less the samples of the inputs whose names
// drop accepts. It returns how many samples it kept.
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
