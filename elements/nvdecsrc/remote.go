package nvdecsrc

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
)

// remoteSource reads a URL that is a file's, or may turn out to be. It connects in Next,
// where waiting holds up no change of state.
type remoteSource struct {
	element  *gstx.Element
	settings settings
	// camera is tried first, unless the URL names a file. file is set once there is one.
	camera   *liveSource
	isFinite atomic.Bool
	file     atomic.Pointer[source]
	// sought is where a seek went before then.
	sought time.Duration
}

func openRemote(element *gstx.Element, s settings) (_ gstx.Source, err error) {
	h := &remoteSource{element: element, settings: s}
	if h.isFinite.Store(!s.mayBeLive()); s.mayBeLive() {
		h.camera, err = openLive(element, s)
	}
	return h, err
}

func (h *remoteSource) Next(ctx context.Context) (gstx.Frame, error) {
	if !h.isFinite.Load() {
		f, err := h.camera.Next(ctx)
		if !errors.Is(err, decode.ErrFinite) {
			return f, err
		}
		h.isFinite.Store(true)
	}
	if h.file.Load() == nil {
		if err := h.openFile(ctx); err != nil {
			return gstx.Frame{}, err
		}
	}
	return h.file.Load().Next(ctx)
}

func (h *remoteSource) openFile(ctx context.Context) error {
	s := h.settings
	reader, err := decode.OpenURL(ctx, decode.Location(s.location), s.tuning().Timeout, h.element.NewStage(s.Request), s.fileOptions(h.element))
	if err != nil {
		return fmt.Errorf("%s: %w", h.Input().Source, err)
	}
	h.file.Store(newSource(h.element, s, reader))
	return h.Seek(h.sought)
}

func (h *remoteSource) Seek(to time.Duration) error {
	if file := h.file.Load(); file != nil {
		return file.Seek(to)
	} else if h.Live() && !h.camera.empty {
		return gstx.ErrNotSeekable
	}
	h.sought = to
	return nil
}

func (h *remoteSource) Input() frame.Input { return h.settings.input() }

func (h *remoteSource) Start() time.Duration { return startOf(new(h.settings.tuning().Sample)) }

func (h *remoteSource) Live() bool { return !h.isFinite.Load() }

func (h *remoteSource) Duration() time.Duration {
	if file := h.file.Load(); file != nil {
		return file.Duration()
	}
	return 0
}

func (h *remoteSource) Progress() float64 {
	if file := h.file.Load(); file != nil {
		return file.Progress()
	}
	return 0
}

func (h *remoteSource) Packets() int64 {
	if file := h.file.Load(); file != nil {
		return file.Packets()
	} else if h.camera != nil {
		return h.camera.Packets()
	}
	return 0
}

func (h *remoteSource) Close() {
	if h.camera != nil {
		h.camera.Close()
	}
	if file := h.file.Load(); file != nil {
		file.Close()
	}
}
