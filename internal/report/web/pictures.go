package web

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/framepipe/framepipe/internal/report"
)

// sharePicture is how long one encoded frame serves all viewers, which bounds the work that they cause.
const sharePicture = 500 * time.Millisecond

// pictures serves each pipeline's latest frame.
type pictures struct {
	run      report.Provider
	keep     time.Duration
	encoding singleflight.Group

	mu     sync.Mutex
	recent map[string]picture
}

type picture struct {
	jpeg []byte
	made time.Time
}

func (p *pictures) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, pipelines := legible(r.URL.Query().Get("pipeline")), p.run.Snapshot().Pipelines
	i := slices.IndexFunc(pipelines, func(pipeline report.Pipeline) bool {
		return legible(pipeline.Name) == name || name == "" && len(pipelines) == 1
	})
	if i < 0 {
		http.Error(w, "no such pipeline; ask for /frame?pipeline=NAME with a name from /status", http.StatusNotFound)
		return
	}
	jpeg := p.latest(pipelines[i].Name)
	if len(jpeg) == 0 {
		http.Error(w, "the pipeline has no frame to show", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "image/jpeg")
	w.Header().Set("Content-Length", strconv.Itoa(len(jpeg)))
	_, _ = w.Write(jpeg)
}

func (p *pictures) latest(pipeline string) []byte {
	jpeg, _, _ := p.encoding.Do(pipeline, func() (any, error) {
		jpeg, ok := p.recall(pipeline)
		if !ok {
			jpeg = p.run.Picture(pipeline)
			p.remember(pipeline, jpeg)
		}
		return jpeg, nil
	})
	return jpeg.([]byte)
}

func (p *pictures) recall(pipeline string) ([]byte, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.recent, func(_ string, old picture) bool { return time.Since(old.made) >= p.keep })
	found, ok := p.recent[pipeline]
	return found.jpeg, ok
}

func (p *pictures) remember(pipeline string, jpeg []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.recent == nil {
		p.recent = map[string]picture{}
	}
	p.recent[pipeline] = picture{jpeg, time.Now()}
}
