package decode

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/framepipe/framepipe/internal/backend"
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

var errNoAnswer = fmt.Errorf("no frame came for %g s", DefaultTimeout.Seconds())

// List opens a location, and does not wait for one that is down.
func List(ctx context.Context, location Location, certificate string) (Contents, error) {
	if err := location.Check(); err != nil {
		return Contents{}, err
	}
	if location.scheme() != "" && !location.IsS3() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, DefaultTimeout, errNoAnswer)
		defer cancel()
	}
	f := newFile(string(location), MainStream)
	f.certificate, f.patience = certificate, DefaultTimeout/2
	defer f.close()
	defer context.AfterFunc(ctx, f.interrupt.Set)()
	contents, err := f.list()
	return contents, cmp.Or(context.Cause(ctx), err)
}

func (f *file) list() (Contents, error) {
	if f.location().IsRTSP() {
		return contentsOf(f.openRTSP(false))
	} else if !f.location().IsHTTP() {
		return contentsOf(f.open())
	}
	r, err := f.request()
	if err != nil {
		return Contents{}, err
	} else if r.manifest != "" {
		return f.listManifest(r)
	}
	return contentsOf(f.takeAny(r))
}

func contentsOf(demuxer *libav.Demuxer, err error) (Contents, error) {
	if err != nil {
		return Contents{}, err
	}
	defer demuxer.Close()
	return Contents{demuxer.Container(), demuxer.Tracks(), demuxer.Number(), demuxer.IsLive()}, nil
}

func (f *file) takeAny(r *response) (demuxer *libav.Demuxer, err error) {
	if r.playlist != "" {
		r.close()
		demuxer, _, err = f.openGateway(r, playlist.Variants{})
		return demuxer, err
	}
	isFile := !f.isEndless(r)
	if !isFile && f.mayBeFile(r) {
		if isFile, err = f.outrunsCamera(r); err != nil {
			r.close()
			return nil, err
		}
	}
	if isFile {
		return f.takeFile(r)
	}
	return f.takeStream(r, true)
}

// SurveyCamera is SurveyStream for a live input, of which it decodes one frame.
func SurveyCamera(ctx context.Context, url string, stage *backend.Stage, options Options) (*Survey, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, DefaultTimeout, errNoAnswer)
	defer cancel()
	connection, tuning := Connection{Location: Location(url), Stream: options.Stream, Certificate: options.Certificate}, Tuning{Request: stage.Request, Timeout: DefaultTimeout}
	l, err := OpenLive(connection, tuning, silent{stage})
	if err != nil {
		return nil, err
	}
	defer l.Close()
	first, err := l.Next(ctx)
	if problem := l.State().Problem; err != nil && problem != "" {
		return nil, errors.New(problem)
	} else if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	first.Picture.Release()
	stream := l.player.session.stream
	return &Survey{Codec: stream.Codec, Pixels: stream.Pixels, Video: first.Video, Tags: stream.Tags, Keyframes: []int64{}}, nil
}

// silent is a Listener with one stage.
type silent struct{ stage *backend.Stage }

func (silent) Warn(string)                               {}
func (silent) Inform(string)                             {}
func (s silent) NewStage(backend.Request) *backend.Stage { return s.stage }
