package web

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/report"
)

// sharePicture is how long one encoded frame serves all viewers, which bounds the work that they cause.
const sharePicture = 500 * time.Millisecond

// pictures serves the latest frames.
type pictures struct {
	run report.Provider
	// recent maps a subject to a function that encodes its frame once.
	recent sync.Map
}

// subject is a picture that viewers can share.
type subject struct {
	report.PictureRequest
	// period numbers the sharePicture in which the frame came, so that a slow input's new frame is served at once.
	period int64
}

func subjectOf(request report.PictureRequest, came time.Time) subject {
	return subject{request, came.UnixMilli() / sharePicture.Milliseconds()}
}

func (p *pictures) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query, width := r.URL.Query(), 0
	if query.Has("width") {
		parsed, err := strconv.ParseUint(query.Get("width"), 10, 16)
		if err != nil || parsed == 0 {
			http.Error(w, "width must be a number of pixels from 1 to 65535", http.StatusBadRequest)
			return
		}
		width = int(parsed)
	}
	subjects, err := findSubjects(p.run.Snapshot().Pipelines, query)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	for _, s := range subjects {
		s.Width = width
		if jpeg := p.latest(s); len(jpeg) > 0 {
			w.Header().Set("Content-Type", "image/jpeg")
			w.Header().Set("Content-Length", strconv.Itoa(len(jpeg)))
			_, _ = w.Write(jpeg)
			return
		}
	}
	http.Error(w, "there is no frame to show", http.StatusNotFound)
}

// findSubjects returns the inputs of one pipeline that a query stands for, in the order in which to try them.
// The inputs that are not live come last, and have the empty name.
func findSubjects(pipelines []report.Pipeline, query url.Values) (found []subject, err error) {
	matches := func(key, name string) bool { return legible(query.Get(key)) == legible(name) }
	isWanted := func(input string) bool { return !query.Has("input") || matches("input", input) }
	named := 0
	for _, pipeline := range pipelines {
		if query.Get("pipeline") != "" && !matches("pipeline", pipeline.Name) {
			continue
		}
		named++
		for _, in := range pipeline.Live {
			if isWanted(in.Name) {
				found = append(found, subjectOf(report.PictureRequest{Pipeline: pipeline.Name, Input: in.ID(), SkipStalled: in.Problem != ""}, in.LastPicture))
			}
		}
		if isWanted("") {
			found = append(found, subjectOf(report.PictureRequest{Pipeline: pipeline.Name}, pipeline.LastPicture))
		}
	}
	switch {
	case named == 0 || named > 1 && query.Get("input") == "":
		return nil, errors.New("no such pipeline; ask for /frame?pipeline=NAME with a name from /status")
	case len(found) == 0:
		return nil, errors.New("no such live input; ask for /frame?input=NAME with a name from /status")
	case found[0].Pipeline != found[len(found)-1].Pipeline:
		return nil, errors.New("several pipelines have an input of that name; ask for /frame?pipeline=NAME&input=NAME")
	}
	return found, nil
}

func (p *pictures) latest(s subject) []byte {
	encode, _ := p.recent.LoadOrStore(s, sync.OnceValue(func() []byte {
		jpeg := p.run.Picture(s.PictureRequest)
		time.AfterFunc(sharePicture, func() { p.recent.Delete(s) })
		return jpeg
	}))
	return encode.(func() []byte)()
}
