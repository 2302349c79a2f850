package web

import (
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/report"
)

// sharePicture is how long one encoded frame serves all viewers, which bounds the work that they cause.
const sharePicture = 500 * time.Millisecond

// pictures serves each pipeline's latest frame.
type pictures struct {
	run report.Provider
	// recent maps a pipeline's name to a function that encodes its frame once.
	recent sync.Map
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
	encode, _ := p.recent.LoadOrStore(pipeline, sync.OnceValue(func() []byte {
		jpeg := p.run.Picture(pipeline)
		time.AfterFunc(sharePicture, func() { p.recent.Delete(pipeline) })
		return jpeg
	}))
	return encode.(func() []byte)()
}
