// Package demux opens a path or a URL, and gives the packets of one video stream. It tells files from cameras. HTTP and
// TLS are done in Go, so that every certificate is checked and every failed request is noticed.
package demux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/playlist"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/wait"
)

// MainStream stands for a stream's number, and means the one that the ffmpeg command takes, or a playlist's largest.
const MainStream = libav.MainStream

// ErrChanged means that bytes which were read a second time were not the same.
var ErrChanged = errors.New("the file changed while it was being read")

var errEmpty = errors.New("the file is empty")

// Checksums is the table for the checksums of packets, which processors compute quickly.
var Checksums = crc32.MakeTable(crc32.Castagnoli)

// Input is one video stream at a location. It can be opened any number of times, and
// its demuxers share what has been fetched.
type Input struct {
	Location Location
	// Stream counts the video streams from 0, or is MainStream.
	Stream int
	// Certificate is a PEM file to trust, and Timeout how long a file's requests are retried.
	Certificate string
	Timeout     time.Duration
	// Interrupt ends all reading.
	Interrupt wait.Interrupt
	// Activity, if set, grows whenever a packet is read or bytes arrive.
	Activity *atomic.Int64

	// Object is set once a URL has turned out to serve byte ranges, and spool once it has been copied instead.
	Object *Object
	spool  *spool
	local  *Object
	// Size is that of a file that has been opened, if it is known. Version, if set, identifies the file and the content that it first had.
	Size    int64
	Version string
	// Joins are set once a finished HLS playlist has been opened.
	Joins atomic.Pointer[[]playlist.Join]
	// repeats is set once a response of unknown length has been read as it came.
	repeats *repeats
}

// IsRemote reports whether the location is on an HTTP or S3 server.
func (in *Input) IsRemote() bool { return in.Location.IsHTTP() || in.Location.IsS3() }

// network returns the context of the file's requests.
func (in *Input) network() context.Context {
	return storage.WithStallTimeout(storage.WithCertificate(in.Interrupt.Context(), in.Certificate), in.Timeout)
}

// Refetch is Open, but forgets what has been fetched: a snapshot camera has another picture each time.
func (in *Input) Refetch() (*libav.Demuxer, error) {
	if in.Location.IsHTTP() {
		in.Close()
		in.Object, in.spool, in.repeats = nil, nil, nil
	}
	return in.Open()
}

// Open returns a demuxer at the start of a file.
func (in *Input) Open() (demuxer *libav.Demuxer, err error) {
	in.Activity = cmp.Or(in.Activity, new(atomic.Int64))
	defer func() {
		if err == nil {
			demuxer.Activity = in.Activity
		}
	}()
	if in.Object == nil && in.Location.IsS3() {
		if in.Object, err = openObject(in.Interrupt.Context(), string(in.Location), in.Activity); err != nil {
			return nil, err
		}
	}
	switch {
	case in.Object != nil:
		in.Size = in.Object.Size
		if in.Object.version != "" {
			in.Version = fmt.Sprint(address.Unsigned(string(in.Location)), in.Size, in.Object.version)
		}
		return libav.OpenSource(&objectReader{object: in.Object}, in.Location.extension(), in.Stream)
	case in.spool != nil:
		return libav.OpenSource(in.spool, in.Location.extension(), in.Stream)
	case in.Location.IsHTTP():
		return in.download()
	case in.Location.IsStdin():
		return in.openStdin()
	}
	if err := in.check(); err != nil {
		return nil, err
	}
	return libav.Open(string(in.Location), in.Stream, &in.Interrupt)
}

// Close ends the requests, and frees what has been fetched.
func (in *Input) Close() {
	if in.Object != nil {
		in.Object.cancel()
	}
	if in.local != nil {
		in.local.cancel()
	}
	if in.spool != nil {
		in.spool.close()
	}
}
