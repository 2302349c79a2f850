package storage

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/address"
)

var (
	// ErrChanged means that a file was replaced or removed while it was being read.
	ErrChanged = errors.New("the file changed while it was being read")
	// ErrNoRanges means that a server does not support range requests.
	ErrNoRanges = errors.New("the server gives no ranges")
)

// Object is one version of a remote file, for random access. It is safe for concurrent use.
type Object struct {
	Info
	// Version is the ETag, or whatever else a server has that changes with the content. It may be empty.
	Version string
	// Received, if set, counts the bytes as they arrive.
	Received *atomic.Int64

	remote remoteFile
}

// remoteFile holds the operations that differ between S3 and HTTP.
type remoteFile interface {
	// fetch requests the bytes from offset up to end. It fails with ErrChanged if the file has another version by then.
	fetch(ctx context.Context, offset, end int64) (io.ReadCloser, error)
	// pause says how long to wait after a transfer has broken off, or returns an error to give up.
	pause(ctx context.Context, failed failures, cause error) (time.Duration, error)
	explain(ctx context.Context, err error) error
}

// failures counts consecutive failed attempts.
type failures struct {
	count int
	since time.Time
}

func (f *failures) add() {
	f.count++
	if f.count == 1 {
		f.since = time.Now()
	}
}

// OpenObject looks up an s3://, http:// or https:// URL. It fails with ErrNoRanges if the server
// does not support ranges. An Object needs no closing.
func OpenObject(ctx context.Context, url string) (*Object, error) {
	if IsRemote(url) {
		return openInBucket(ctx, url)
	}
	response, err := NewClient(ctx).Get(ctx, url, 0, 1)
	if err != nil {
		return nil, err
	}
	defer response.Close()
	if response.Object == nil {
		return nil, ErrNoRanges
	}
	// Once its one byte is read, the connection can be used again.
	_, _ = response.Read(make([]byte, 1))
	return response.Object, nil
}

// ReadAt works like io.ReaderAt. It makes one request, unless the transfer breaks off.
func (o *Object) ReadAt(ctx context.Context, to []byte, offset int64) (int, error) {
	length := max(0, min(int64(len(to)), o.Size-offset))
	d := &download{Object: o, ctx: ctx, offset: offset, end: offset + length}
	defer func() { _ = d.Close() }()
	n, err := io.ReadFull(d, to[:length])
	if err == nil && n < len(to) {
		err = io.EOF
	}
	return n, err
}

// download reads a range, and asks for the rest of it when a response breaks off.
type download struct {
	*Object
	ctx         context.Context
	offset, end int64
	body        io.ReadCloser
	// failed counts the broken transfers since the last byte arrived.
	failed failures
}

func (d *download) Read(to []byte) (int, error) {
	for d.offset < d.end {
		if d.body == nil {
			body, err := d.remote.fetch(d.ctx, d.offset, d.end)
			if err != nil {
				return 0, err
			}
			d.body = body
		}
		n, err := d.body.Read(to[:min(int64(len(to)), d.end-d.offset)])
		if d.Received != nil {
			d.Received.Add(int64(n))
		}
		if _, broken := errors.AsType[brokenOff](err); err != nil && !broken && !errors.Is(err, io.EOF) {
			// A checksum failed. The last bytes are withheld, or the caller would take the read for complete.
			return 0, d.remote.explain(d.ctx, err)
		} else if err != nil {
			_ = d.Close()
		}
		if n > 0 || err == nil {
			d.offset += int64(n)
			d.failed = failures{}
			return n, nil
		} else if err := d.backOff(err); err != nil {
			return 0, err
		}
	}
	return 0, io.EOF
}

func (d *download) backOff(cause error) error {
	if _, broken := errors.AsType[brokenOff](cause); !broken {
		cause = brokenOff{io.ErrUnexpectedEOF}
	}
	d.failed.add()
	delay, err := d.remote.pause(d.ctx, d.failed, cause)
	if err != nil || Sleep(d.ctx, delay) != nil {
		return d.remote.explain(d.ctx, cause)
	}
	return nil
}

func (d *download) Close() error {
	if d.body != nil {
		_ = d.body.Close()
		d.body = nil
	}
	return nil
}

// Block is a range of a file's bytes.
type Block struct {
	Offset int64
	Data   []byte
}

// ReadBlocks fills each block's Data from a file or a URL. It refuses a pipe, whose bytes can be read only once.
func ReadBlocks(ctx context.Context, name string, blocks ...Block) error {
	if address.IsURL(name) {
		return readRemoteBlocks(ctx, name, blocks)
	} else if info, err := os.Stat(name); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	return withFile(name, func(file *os.File) error {
		for _, block := range blocks {
			if _, err := file.ReadAt(block.Data, block.Offset); err != nil {
				return err
			}
		}
		return nil
	})
}

func readRemoteBlocks(ctx context.Context, url string, blocks []Block) error {
	object, err := OpenObject(ctx, url)
	if err != nil {
		return err
	}
	var reading errgroup.Group
	for _, block := range blocks {
		reading.Go(func() error {
			_, err := object.ReadAt(ctx, block.Data, block.Offset)
			return err
		})
	}
	return reading.Wait()
}
