package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
)

// Summary is how a run ended.
type Summary struct {
	// Text says what the run did, and which back ends it used and why.
	Text        string
	InputFailed bool
	// AllSkipped says that there was nothing to do, because every file was already complete.
	AllSkipped bool
	// Halted is why the output could not be written, or nil.
	Halted error
}

func (s *Summary) String() string { return s.Text }

// Failed reports whether any input failed, or the run was halted.
func (s *Summary) Failed() bool { return s.InputFailed || s.Halted != nil }

// Summarize describes a run from its last snapshot.
func Summarize(s Snapshot, elapsed time.Duration) *Summary {
	text, inputs := &strings.Builder{}, s.outcomes()
	frames, seconds := s.Totals.Frames, elapsed.Seconds()
	fmt.Fprintf(text, "%s: %s (%.1f MB) in %.2f s, %.0f frames/s",
		inputs, Count(frames, "frame"), float64(s.Totals.Bytes)/1e6, seconds, float64(frames)/seconds)
	if frames > 0 && s.Output != "" {
		fmt.Fprintf(text, ", under %s", Printable(s.Output))
	}
	text.WriteString("\n")
	s.writeBackends(text)
	s.writeDropped(text)
	s.Totals.writeRecords(text)
	if s.Packets > 0 {
		fmt.Fprintf(text, "Decoded %s\n", Count(s.Packets, "packet"))
	}
	for _, reason := range slices.Sorted(maps.Keys(s.Unplanned)) {
		fmt.Fprintf(text, "  %s from the start, because %s\n", Count(s.Unplanned[reason], "input"), reason)
	}
	s.writePipelines(text)
	hasLive := slices.ContainsFunc(s.Pipelines, func(p Pipeline) bool { return len(p.Live) > 0 })
	allSkipped := inputs.skipped > 0 && s.Totals.Done+s.Totals.Unfinished+inputs.failed == 0 && !hasLive
	return &Summary{Text: text.String(), InputFailed: inputs.failed > 0, AllSkipped: allSkipped}
}

// outcomes counts the inputs of all kinds by how they ended.
type outcomes struct{ done, skipped, stopped, failed, unfinished int }

func (s Snapshot) outcomes() outcomes {
	o := outcomes{done: s.Totals.Done, skipped: s.Totals.Skipped, failed: s.Totals.Failed, unfinished: s.Totals.Unfinished}
	for _, p := range s.Pipelines {
		for _, in := range p.Live {
			in.State.Tally(&o.stopped, &o.done, &o.failed)
		}
	}
	for _, state := range s.StockRuns {
		state.Tally(&o.unfinished, &o.done, &o.failed)
	}
	return o
}

// Tally adds one to the counter that the state belongs to.
func (s State) Tally(active, ended, failed *int) {
	switch s {
	case Ended:
		*ended++
	case Failed:
		*failed++
	default:
		*active++
	}
}

func (o outcomes) String() string {
	var parts []string
	if o.done > 0 || o.stopped == 0 {
		parts = append(parts, Count(o.done, "input")+" done")
	}
	if o.skipped > 0 {
		parts = append(parts, fmt.Sprintf("%d already complete", o.skipped))
	}
	if o.stopped > 0 {
		parts = append(parts, Count(o.stopped, "live input")+" stopped")
	}
	if o.failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", o.failed))
	}
	if o.unfinished > 0 {
		parts = append(parts, fmt.Sprintf("%d left unfinished", o.unfinished))
	}
	return strings.Join(parts, ", ")
}

// noGPUReasons are in the reasons that stages give on a host without a GPU. The last is the driver's own wording.
var noGPUReasons = []string{"there is no NVIDIA driver", "no CUDA-capable device"}

// whyNoGPU returns a line to say that no stage could have used a GPU, or "".
func (s Snapshot) whyNoGPU() string {
	for _, p := range s.Pipelines {
		for _, stage := range p.Stages {
			for _, use := range stage.Uses {
				if use.Reason == backend.ErrNotBuilt.Error() {
					return "Ran on the CPU, since " + use.Reason
				} else if slices.ContainsFunc(noGPUReasons, func(reason string) bool { return strings.Contains(use.Reason, reason) }) {
					return "Ran on the CPU, since no NVIDIA GPU was found; 'pipeline doctor' says more"
				}
			}
		}
	}
	return ""
}

// writeBackends gives each reason for not using the GPU once, at the first stage that has it.
func (s Snapshot) writeBackends(text *strings.Builder) {
	if line := s.whyNoGPU(); line != "" {
		text.WriteString(line + "\n")
		return
	}
	firstWith := map[string]string{}
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	for _, p := range s.Pipelines {
		for _, stage := range p.Stages {
			label := stage.Name
			if len(s.Pipelines) > 1 {
				label = p.Name + "/" + label
			}
			for _, use := range stage.Uses {
				line := fmt.Sprintf("  %s\t%s\t%s", Printable(label), use.Backend, Count(use.Inputs, "input"))
				if first, said := firstWith[use.Reason]; said && len(firstWith) > 1 {
					line += ": as for " + Printable(first)
				} else if !said && use.Reason != "" {
					firstWith[use.Reason] = label
					line += ": " + Printable(use.Reason)
				}
				_, _ = fmt.Fprintln(table, line)
			}
		}
	}
	_ = table.Flush()
}

func (s Snapshot) writeDropped(text *strings.Builder) {
	var total int64
	var causes []string
	for _, cause := range slices.Sorted(maps.Keys(s.Dropped)) {
		total, causes = total+s.Dropped[cause], append(causes, fmt.Sprintf("%d %s", s.Dropped[cause], cause))
	}
	if total > 0 {
		fmt.Fprintf(text, "Dropped %s: %s\n", Count(total, "frame"), strings.Join(causes, ", "))
	}
}

func (t Totals) writeRecords(text *strings.Builder) {
	if gone := t.Replaced + t.Removed; gone > 0 {
		fmt.Fprintf(text, "Replaced %s of earlier output: %d written over, %d removed\n", Count(gone, "file"), t.Replaced, t.Removed)
	}
	if t.Warned > 0 {
		fmt.Fprintf(text, "%s done with warnings\n", Count(t.Warned, "input"))
	}
	if t.Unlisted > 0 {
		fmt.Fprintf(text, "Kept the output of %s no longer listed; --prune removes it\n", Count(t.Unlisted, "recorded input"))
	}
	if t.Pruned > 0 {
		fmt.Fprintf(text, "Pruned %s no longer listed: %s removed\n", Count(t.Pruned, "recorded input"), Count(t.PrunedFiles, "file"))
	}
}

func (s Snapshot) writePipelines(text *strings.Builder) {
	var ignored int
	var example string
	for _, p := range s.Pipelines {
		ignored, example = ignored+p.Ignored, cmp.Or(example, p.IgnoredExample)
		for _, in := range p.Live {
			fmt.Fprintf(text, "%s gave %s in %s; dropped: %d under overload, %d unwritten", Printable(p.Name+"/"+in.Name),
				Count(in.Frames, "frame"), Count(in.Connects, "connection"), in.Overloaded, in.Unwritten)
			if in.Branch > 0 {
				fmt.Fprintf(text, ", %d in a failed branch", in.Branch)
			}
			text.WriteString("\n")
		}
		if p.StdoutVersions > 1 {
			fmt.Fprintf(text, "The standard output of %s is mixed: its files were done under %d versions of the config\n", Printable(p.Name), p.StdoutVersions)
		}
	}
	if ignored > 0 {
		fmt.Fprintf(text, "Passed over %s without a video extension, such as %s\n", Count(ignored, "file"), Printable(example))
	}
}
