package runner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/report/status"
)

// Summary says what a run did, and what ran where and why.
type Summary struct {
	text   string
	failed bool
	halted error
	// AllSkipped says that there was nothing to do, as every input was complete.
	AllSkipped bool
}

func (s *Summary) String() string { return s.text }

// Failed reports whether any input failed, or the run was halted.
func (s *Summary) Failed() bool { return s.failed || s.halted != nil }

// Halted returns why the output could not be written, or nil.
func (s *Summary) Halted() error { return s.halted }

func (r *Runner) summarize() *Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &strings.Builder{}
	failed := r.writeTotals(s)
	r.writeBackends(s)
	r.writeRecords(s)
	if r.packets > 0 {
		fmt.Fprintf(s, "Decoded %s\n", count(int(r.packets), "packet"))
	}
	for _, reason := range slices.Sorted(maps.Keys(r.unplanned)) {
		fmt.Fprintf(s, "  %s from the start, because %s\n", count(r.unplanned[reason], "input"), reason)
	}
	var ignored int
	var example string
	for _, t := range r.tracks {
		ignored, example = ignored+t.listing.Ignored, cmp.Or(example, t.listing.IgnoredExample)
		for _, l := range t.lanes {
			live := l.counts()
			fmt.Fprintf(s, "%s gave %s in %s; dropped: %d under overload, %d unwritten\n", Printable(t.Name+"/"+l.input.Name),
				count(int(live.Frames), "frame"), count(int(live.Connects), "connection"), live.Overloaded, live.Unwritten)
		}
		if versions := t.queue.Counts().Versions; versions > 1 {
			fmt.Fprintf(s, "The standard output of %s is mixed: its files were done under %d versions of the config\n", Printable(t.Name), versions)
		}
		t.closeMeters(nil)
	}
	if ignored > 0 {
		fmt.Fprintf(s, "Passed over %s without a video extension, such as %s\n", count(ignored, "file"), Printable(example))
	}
	files := r.batch.Totals()
	return &Summary{text: s.String(), failed: failed > 0, AllSkipped: files.Skipped > 0 && files.Done+failed+files.Unfinished == 0 && r.lanes() == nil}
}

func (r *Runner) writeTotals(s *strings.Builder) (failed int) {
	states := map[status.State]int{}
	for _, l := range r.lanes() {
		states[l.final]++
	}
	files := r.batch.Totals()
	done, failed, stopped, left := files.Done+states[status.Ended], files.Failed+states[status.Failed], states[""], files.Unfinished
	for _, play := range r.stockPlays {
		play.count(&left, &done, &failed)
	}
	var parts []string
	if done > 0 || stopped == 0 {
		parts = append(parts, count(done, "input")+" done")
	}
	if files.Skipped > 0 {
		parts = append(parts, fmt.Sprintf("%d already complete", files.Skipped))
	}
	if stopped > 0 {
		parts = append(parts, count(stopped, "live input")+" stopped")
	}
	if failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", failed))
	}
	if left > 0 {
		parts = append(parts, fmt.Sprintf("%d left unfinished", left))
	}
	frames, seconds := files.Frames+r.written.Frames.Load(), time.Since(r.started).Seconds()
	fmt.Fprintf(s, "%s: %s (%.1f MB) in %.2f s, %.0f frames/s",
		strings.Join(parts, ", "), count(int(frames), "frame"), float64(files.Bytes+r.written.Bytes.Load())/1e6, seconds, float64(frames)/seconds)
	if frames > 0 && batch.WritesInFolder(r.config) {
		fmt.Fprintf(s, ", under %s", Printable(r.config.Output))
	}
	s.WriteString("\n")
	return failed
}

func (r *Runner) writeRecords(s *strings.Builder) {
	files, old := r.batch.Totals(), r.batch.Replaced()
	if gone := old.Replaced + old.Removed; gone > 0 {
		fmt.Fprintf(s, "Replaced %s of earlier output: %d written over, %d removed\n", count(gone, "file"), old.Replaced, old.Removed)
	}
	if files.Warned > 0 {
		fmt.Fprintf(s, "%s done with warnings\n", count(files.Warned, "input"))
	}
	if files.Unlisted > 0 {
		fmt.Fprintf(s, "Kept the output of %s no longer listed; --prune removes it\n", count(files.Unlisted, "recorded input"))
	}
	if files.Pruned > 0 {
		fmt.Fprintf(s, "Pruned %s no longer listed: %s removed\n", count(files.Pruned, "recorded input"), count(files.PrunedFiles, "file"))
	}
}

func (r *Runner) writeBackends(s *strings.Builder) {
	table := tabwriter.NewWriter(s, 0, 0, 2, ' ', 0)
	for _, t := range r.tracks {
		for stage := range t.All() {
			label, inputs := stage.Name, t.usage[stage.Name].inputsByUse()
			if len(r.tracks) > 1 {
				label = t.Name + "/" + label
			}
			for _, use := range slices.SortedFunc(maps.Keys(inputs), func(a, b backend.Use) int {
				return cmp.Or(cmp.Compare(a.Backend, b.Backend), cmp.Compare(a.Reason, b.Reason))
			}) {
				line := fmt.Sprintf("  %s\t%s\t%s", Printable(label), use.Backend, count(inputs[use], "input"))
				if use.Reason != "" {
					line += ": " + Printable(use.Reason)
				}
				_, _ = fmt.Fprintln(table, line)
			}
		}
	}
	_ = table.Flush()
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
