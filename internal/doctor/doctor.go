// Package doctor reports which libraries and GPUs framepipe can use, and how to
// get what is missing.
package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/jpeg/turbo"
	"github.com/framepipe/framepipe/internal/version"
)

// finding is the state of one library, device or stage.
type finding struct {
	subject, detail string
	// problem, if set, replaces detail, and remedy says what to do about it.
	problem error
	remedy  string
}

// Report is what Examine found.
type Report struct{ cpu, gpu []finding }

// Examine looks at the machine, and runs the self-test of each stage on each GPU.
func Examine() Report {
	return Report{
		cpu: []finding{
			{subject: "GStreamer", detail: strings.TrimPrefix(registry.Version(), "GStreamer ")},
			examineFFmpeg(),
			{subject: "libjpeg-turbo", detail: turbo.Version()},
			{subject: "processor", detail: fmt.Sprintf("%d cores, SIMD: %s", backend.Cores, convert.SIMD())},
		},
		gpu: examineGPUs(),
	}
}

func examineFFmpeg() finding {
	f := finding{subject: "FFmpeg", problem: libav.Load(), remedy: "install the version of FFmpeg's libraries that framepipe was built with"}
	if f.problem == nil {
		f.detail = libav.Version()
	}
	return f
}

// Complete reports whether every stage can run on every GPU, and there is one.
func (r Report) Complete() bool {
	return !slices.ContainsFunc(r.gpu, func(f finding) bool { return f.problem != nil })
}

// Faulty reports whether FFmpeg is missing or a self-test failed. A missing part of the GPU back end is no fault.
func (r Report) Faulty() bool {
	return libav.Load() != nil || slices.ContainsFunc(r.gpu, func(f finding) bool { return errors.Is(f.problem, backend.ErrSelfTest) })
}

func (r Report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(table, "framepipe %s\n\nCPU back end\n%s\nGPU back end\n%s\n", version.Number, rows(r.cpu), rows(r.gpu))
	_ = table.Flush()
	if r.Complete() {
		return text.String() + "Every stage can run on the GPU.\n"
	}
	return text.String() + "With backend auto, what is not ok above runs on the CPU.\n"
}

func rows(findings []finding) (text string) {
	for _, f := range findings {
		if f.problem == nil {
			text += fmt.Sprintf("  ok\t%s\t%s\n", f.subject, f.detail)
			continue
		}
		state := "missing"
		if errors.Is(f.problem, backend.ErrSelfTest) {
			state = "FAILED"
		}
		text += fmt.Sprintf("  %s\t%s\t%v\n  \t\t%s\n", state, f.subject, f.problem, f.remedy)
	}
	return text
}
