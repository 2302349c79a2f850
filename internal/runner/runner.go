// Package runner runs a checked config: a GStreamer pipeline for each input,
// several at a time.
package runner

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/property"
)

// Options say how to run.
type Options struct {
	// Jobs is how many inputs are worked on at once; 0 suits the machine.
	Jobs int
	// Log gets a line for each failure and warning, and the bar if ShowProgress.
	Log          io.Writer
	ShowProgress bool
}

// job is one input of one pipeline.
type job struct {
	pipeline *config.Pipeline
	input
}

type run struct {
	jobs     []job
	next     atomic.Int64
	workers  int
	written  sink.Run
	progress *progress
	summary  *Summary
}

// Run works through the inputs until they are done or ctx ends. The elements
// must be registered. A failed input costs the others nothing.
func Run(ctx context.Context, c *config.Config, options Options) *Summary {
	started := time.Now()
	r := &run{summary: newSummary(c)}
	for i := range c.Pipelines {
		inputs, ignored := findInputs(c.Pipelines[i].Inputs, c.Output)
		r.summary.ignored = append(r.summary.ignored, ignored...)
		for _, in := range inputs {
			r.jobs = append(r.jobs, job{&c.Pipelines[i], in})
		}
	}
	r.summary.inputs = len(r.jobs)
	r.workers = min(cmp.Or(options.Jobs, defaultJobs(c, len(r.jobs))), len(r.jobs))
	r.progress = newProgress(options, r.jobs, &r.written)

	var workers sync.WaitGroup
	for range r.workers {
		workers.Go(func() { r.work(ctx) })
	}
	workers.Wait()
	r.progress.close()
	r.summary.frames, r.summary.bytes, r.summary.elapsed = r.written.Frames.Load(), r.written.Bytes.Load(), time.Since(started)
	return r.summary
}

// One input keeps one decode engine busy, and the largest GPUs have seven or eight.
const gpuJobs, maxDefaultJobs = 8, 16

func defaultJobs(c *config.Config, inputs int) int {
	jobs, source := min(backend.Cores, maxDefaultJobs), c.Pipelines[0].Stages[0]
	device, _ := strconv.Atoi(source.Value("device"))
	if jobs < min(inputs, gpuJobs) && source.Value("backend") != backend.CPU.String() && decode.CheckGPU(device) == nil {
		return gpuJobs
	}
	return jobs
}

func (r *run) work(ctx context.Context) {
	for ctx.Err() == nil {
		i := int(r.next.Add(1)) - 1
		if i >= len(r.jobs) {
			return
		}
		j := &r.jobs[i]
		err := j.err
		if err == nil {
			// The last inputs get the cores that no other input is left to use.
			err = r.play(ctx, j, decode.Threads(min(r.workers, len(r.jobs)-i)))
		}
		if err != nil && ctx.Err() != nil {
			return
		}
		if err != nil {
			r.log("error", j, err.Error())
		}
		r.summary.finish(err)
		r.progress.finish(j)
	}
}

func (r *run) play(ctx context.Context, j *job, threads int) error {
	pipeline, err := gstx.NewPipeline(j.pipeline.Name)
	if err != nil {
		return err
	}
	defer pipeline.Close()
	for i, stage := range j.pipeline.Stages {
		values := stage.Values
		if i == 0 {
			values = append([]property.Value{
				{Name: "location", Text: j.Source}, {Name: "input-name", Text: j.Name}, {Name: "threads", Text: strconv.Itoa(threads)},
			}, values...)
		}
		element, err := pipeline.Append(property.Prefix+stage.Element.Name, stage.Name, values)
		if err != nil {
			return err
		}
		if stage.Element.Name == sink.Class.Name {
			r.written.Join(element)
		}
	}
	r.progress.watch(j, pipeline)
	defer r.progress.forget(j)
	return pipeline.Run(ctx, observer{r, j})
}

// log writes one line that names the input, whether or not the element did.
func (r *run) log(level string, j *job, text string) {
	text = strings.TrimPrefix(text, strings.ToValidUTF8(j.Source, "\uFFFD")+": ")
	r.progress.println(level + ": " + Printable(j.Source) + ": " + Printable(text))
}

// Printable keeps a file's name from breaking a line or steering the terminal.
func Printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text) {
		return strconv.Quote(text)
	}
	return text
}

type observer struct {
	run *run
	job *job
}

func (o observer) Used(element string, use backend.Use) {
	o.run.summary.used(o.job.pipeline.Name, element, use)
}

func (o observer) Decoded(d gstx.Decoding) { o.run.summary.decoded(d) }

func (o observer) Warned(_, text string) { o.run.log("warning", o.job, text) }
