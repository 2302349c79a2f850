package play

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/output/rolling"
	"github.com/framepipe/framepipe/internal/property"
)

// recorder gives a stock sink the paths of its files.
type recorder struct {
	Node
	files *rolling.Recording
	// created is the last file that was made for the sink to open.
	created string
}

// Start fills in the locations of the stock sinks, and sets the pipeline playing. If that fails, Wait returns the error.
func (b *Builder) Start() (started bool) {
	for _, n := range b.Stages {
		files := n.Stage.Recording(b.Input.Name)
		if files == nil || b.DryRun {
			continue
		}
		r := &recorder{Node: n, files: files}
		b.recorders = append(b.recorders, r)
		if err := r.prepare(b); err != nil {
			element.Fail(n.Element, err)
			return false
		}
	}
	return b.Pipeline.Start()
}

// Close frees the pipeline. A stock sink that never got a frame from its live source leaves no file.
func (b *Builder) Close() {
	b.Pipeline.Close()
	for _, r := range b.recorders {
		if info, err := os.Stat(r.created); err == nil && (info.Size() == 0 || b.Starved()) {
			_ = os.Remove(r.created)
		}
	}
}

func (r *recorder) prepare(b *Builder) error {
	stage, files, note := r.Stage, r.files, r.files.StreamNote(b.Input.Source)
	// Without a number or a time in its path, multifilesink is meant to keep only the latest frame.
	keepsLatest := stage.Element.Factory == config.MultiFileSink && !files.IsNumbered() && !files.IsDated()
	switch {
	case stage.HasOwnSink() || files.IsStream():
		return r.setLocation(time.Now())
	case stage.Value("append") == "true" || keepsLatest:
		return r.useAsWritten()
	case !b.Live && !files.IsDated():
		if err := note.Check(); err != nil {
			return err
		} else if b.Claim != nil && stage.IsRecorded() {
			return r.claimFiles(b)
		}
		return r.useAsWritten()
	case b.Live:
		b.EndAtReconnection()
	}
	if stage.IsRing() {
		return r.continueRing()
	}
	name, err := r.newFiles()
	if err != nil {
		return err
	}
	noted := false
	b.NameFiles(r.Element, func(captured time.Time, index int64) (string, error) {
		if !noted && !b.Starved() {
			noted = true
			_ = note.Write() // Failing to write the note must not stop the recording.
		}
		return name(captured, index)
	})
	return nil
}

// newFiles returns a FileNamer that never gives the path of an existing file.
func (r *recorder) newFiles() (pipeline.FileNamer, error) {
	first := r.firstNumber()
	r.files.StartAt(first)
	switch r.Stage.Element.Factory {
	case config.FileSink:
		return r.createOne()
	case config.SplitMuxSink:
		return func(captured time.Time, _ int64) (_ string, err error) {
			r.created, err = r.files.Create(captured)
			return r.created, err
		}, nil
	}
	// multifilesink does not say when it will open a file, so a free path is always ready.
	return func(captured time.Time, index int64) (string, error) {
		path, err := r.files.FreePath(captured, index-first)
		return strings.ReplaceAll(path, "%", "%%"), err
	}, nil
}

// claimFiles numbers the files as the sink would, and claims each.
func (r *recorder) claimFiles(b *Builder) error {
	number := r.firstNumber()
	claimNext := func(time.Time, int64) (target string, _ error) {
		path, err := r.files.Path(number, time.Time{})
		if err == nil {
			target, err = b.Claim(path)
		}
		if err != nil {
			return "", err
		}
		number++
		return target, rolling.MakeFolder(path)
	}
	switch r.Stage.Element.Factory {
	case config.FileSink:
		location, err := claimNext(time.Time{}, 0)
		r.set("location", location)
		return err
	case config.SplitMuxSink:
		b.NameFiles(r.Element, claimNext)
	default:
		// multifilesink asks before each buffer, so the next path is claimed only once the last has been opened.
		target := ""
		b.NameFiles(r.Element, func(captured time.Time, index int64) (_ string, err error) {
			if _, unopened := os.Lstat(target); target == "" || unopened == nil {
				target, err = claimNext(captured, index)
			}
			return strings.ReplaceAll(target, "%", "%%"), err
		})
	}
	return nil
}

func (r *recorder) set(name, text string) {
	pipeline.Set(r.Element, property.Value{Name: name, Text: text})
}

// firstNumber is multifilesink's index or splitmuxsink's start-index.
func (r *recorder) firstNumber() int64 {
	number, _ := strconv.ParseInt(r.Stage.Value("index")+r.Stage.Value("start-index"), 10, 64)
	return number
}

func (r *recorder) setLocation(at time.Time) error {
	location, err := r.files.Printf(at)
	if r.Stage.Element.Factory == config.FileSink {
		location, err = r.files.Path(0, at)
	}
	r.set("location", location)
	return err
}

// useAsWritten leaves the numbering to the sink, which replaces what it finds.
func (r *recorder) useAsWritten() error {
	now := time.Now()
	path, err := r.files.Path(r.firstNumber(), now)
	if err == nil {
		err = rolling.MakeFolder(path)
	}
	if err != nil {
		return err
	}
	return r.setLocation(now)
}

// continueRing has splitmuxsink go on with the oldest of its files.
func (r *recorder) continueRing() error {
	next, err := r.files.AfterNewest()
	if err != nil {
		return err
	} else if next > 0 {
		r.set("start-index", fmt.Sprint(next))
	}
	return r.useAsWritten()
}

// createOne creates the file of a filesink, which opens it as it starts. A camera's first frame
// may come hours later, so a file with a time in its path is then renamed.
func (r *recorder) createOne() (_ pipeline.FileNamer, err error) {
	if r.created, err = r.files.Create(time.Time{}); err != nil {
		return nil, err
	}
	r.set("location", r.created)
	begun := false
	return func(captured time.Time, _ int64) (_ string, err error) {
		if !begun {
			begun = true
			r.created, err = r.files.Redate(r.created, captured)
		}
		return "", err
	}, nil
}
