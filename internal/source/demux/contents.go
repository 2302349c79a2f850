package demux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/playlist"
)

// Contents is what a location holds.
type Contents struct {
	Container string
	Tracks    []libav.Track
	// Main is the number of the video stream that MainStream stands for.
	Main int
	Live bool
}

// ErrNoAnswer is the cause where a look at a URL takes longer than DefaultTimeout.
var ErrNoAnswer = fmt.Errorf("no frame came for %g s", DefaultTimeout.Seconds())

// List opens a location, and does not wait for one that is down.
func List(ctx context.Context, location Location, certificate string) (Contents, error) {
	if err := location.Check(); err != nil {
		return Contents{}, err
	}
	if location.scheme() != "" && !location.IsS3() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, DefaultTimeout, ErrNoAnswer)
		defer cancel()
	}
	in := &Input{Location: location, Stream: MainStream, Certificate: certificate, Timeout: DefaultTimeout / 2, Activity: new(atomic.Int64)}
	defer in.Close()
	defer context.AfterFunc(ctx, in.Interrupt.Set)()
	contents, err := in.list()
	return contents, cmp.Or(context.Cause(ctx), err)
}

func (in *Input) list() (Contents, error) {
	if in.Location.IsStdin() {
		return Contents{}, errors.New("standard input can be read only once, which is not enough to describe it; give the file's path")
	} else if in.Location.IsCamera() {
		return contentsOf(in.OpenCamera(false))
	} else if !in.Location.IsHTTP() {
		return contentsOf(in.Open())
	}
	r, err := in.request()
	if err != nil {
		return Contents{}, err
	} else if r.manifest != "" {
		return in.listManifest(r)
	}
	return contentsOf(in.takeAny(r))
}

func contentsOf(demuxer *libav.Demuxer, err error) (Contents, error) {
	if err != nil {
		return Contents{}, err
	}
	defer demuxer.Close()
	return Contents{demuxer.Container(), demuxer.Tracks(), demuxer.Number(), demuxer.IsLive()}, nil
}

func (in *Input) takeAny(r *response) (demuxer *libav.Demuxer, err error) {
	if r.playlist != "" {
		r.close()
		demuxer, _, err = in.openGateway(r, playlist.Variants{})
		return demuxer, err
	}
	isFile := !in.isEndless(r)
	if !isFile && in.mayBeFile(r) {
		if isFile, err = in.outrunsCamera(r); err != nil {
			r.close()
			return nil, err
		}
	}
	if isFile {
		return in.takeFile(r)
	}
	return in.takeStream(r, true)
}
