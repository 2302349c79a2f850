package playlist

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/framepipe/framepipe/internal/storage"
)

// Reader gives the fragments of a representation as one file.
type Reader struct {
	ctx     context.Context
	fetcher Fetcher
	of      Representation
	next    func() (fragment, bool)

	response *storage.Response
	body     io.Reader
	isMP4    bool
	// last is the latest fragment that was asked for, and absence is why a guessed one was not given.
	last    fragment
	absence error
	// ended is what every Read returns from then on.
	ended error
}

// Open makes no request yet. The context lasts for the reading.
func (r Representation) Open(ctx context.Context, client *storage.Client) (*Reader, error) {
	next, err := r.fragments()
	return &Reader{ctx: ctx, fetcher: Fetcher{Client: client}, of: r, next: next}, err
}

func (r *Reader) Read(to []byte) (n int, _ error) {
	for n == 0 && r.ended == nil {
		if r.body == nil {
			r.ended = r.advance()
		} else if n, r.ended = r.body.Read(to); errors.Is(r.ended, io.EOF) {
			r.Close()
			r.ended = nil
		}
	}
	return n, r.ended
}

func (r *Reader) advance() error {
	next, found := r.next()
	if !found {
		return io.EOF
	}
	r.last = next
	err := r.fetch(next.Part)
	if absent := storage.IsRefusal(err) || errors.Is(err, errEmpty) || errors.Is(err, errPage); !absent || !next.guessed {
		return err
	}
	// The video may have ended, but not if another fragment follows. CheckEnd has the last word.
	if after, found := r.next(); found && r.fetch(after.Part) == nil {
		r.Close()
		return err
	}
	r.absence = err
	return io.EOF
}

func (r *Reader) fetch(part Part) (err error) {
	if part.URL, err = r.of.resolve(part.URL); err != nil {
		return err
	}
	response, body, err := r.fetcher.Get(r.ctx, part, false)
	if err != nil {
		return err
	}
	length := response.End - response.Start
	if part.End >= 0 && (response.End < 0 || response.End > part.End) { // the server gives no ranges
		length = part.End - part.Start
		body = bufio.NewReader(io.LimitReader(body, length))
	}
	r.response, r.body, r.isMP4 = response, body, r.isMP4 || IsMP4(body)
	if r.isMP4 {
		r.body = WholeBoxes(body, length)
	}
	return nil
}

// CheckEnd fails if a demuxer has found too little video by its end. The stated length may be that
// of the sound, so it is enough to reach the last fragment if none was absent.
func (r *Reader) CheckEnd(length time.Duration) error {
	last := r.last
	for next, found := r.next(); found && !next.guessed; next, found = r.next() {
		last = next
		if last.from > length.Seconds()+1 {
			break
		}
	}
	least := last.from
	if r.absence != nil || r.of.Seconds > 0 && r.of.Seconds < least {
		least = r.of.Seconds
	}
	if length.Seconds() >= least-min(1, last.lasts/2) {
		return nil
	} else if r.absence != nil {
		return r.absence
	}
	return fmt.Errorf("its video ends after %.1f s of %.1f", length.Seconds(), max(least, r.of.Seconds))
}

// Close ends the current request.
func (r *Reader) Close() {
	if r.response != nil {
		r.response.Close()
	}
	r.response, r.body = nil, nil
}
