package bench

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/framepipe/framepipe/internal/report"
)

var endings = map[Ending]string{
	timeUp:      "; stopped by --duration",
	interrupted: "; stopped by a signal",
	outOfRoom:   "; stopped as the scratch folder had taken half of the free space",
}

// String is the report for people. It requires that some frame was written.
func (r *Report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(format string, values ...any) { _, _ = fmt.Fprintf(table, format+"\n", values...) }
	row("Written\t%.1f frames/s (%d in %.2f s)", r.WrittenRate, r.Written, r.Seconds)
	// Decoders are a few frames ahead when a run is stopped.
	if r.Decoded > 0 && math.Abs(float64(r.Decoded-r.Written)) > 0.02*float64(r.Written) {
		row("Decoded\t%.1f frames/s (%d)", r.DecodedRate, r.Decoded)
	}
	if r.Dropped > 0 {
		row("Dropped\t%d, as the stages could not keep up", r.Dropped)
	}
	row("Inputs\t%s%s", r.Inputs, endings[r.Ended])
	row("First frame\tafter %.0f ms", 1000**r.FirstFrame)
	row("CPU\t%.2f of %s", r.CoresUsed, cores(r.CoresAllowed))
	row("Peak memory\t%.0f MB", float64(r.PeakBytes)/1e6)
	row("Scratch\tin %s", report.Printable(r.Scratch))

	row("\nStage\tFrames\tCPU time\tShare\tBack end")
	part := func(label, frames string, p Part, last string) {
		row("%s\t%6s\t%6.2f s\t%4.0f%%\t%s", report.Printable(label), frames, p.CPUSeconds, 100*p.Share, last)
	}
	for _, s := range r.Stages {
		part(s.label, fmt.Sprint(s.Frames), s.Part, strings.TrimSuffix(s.Backend+": "+s.Reason, ": "))
	}
	if len(r.Unsplit.Stages) > 0 {
		part("(unsplit)", "", r.Unsplit.Part, "the threads of "+report.Printable(strings.Join(r.Unsplit.Stages, " and ")))
	}
	part("(runner)", "", r.Runner, "")
	row("\nBottleneck: %s.\n%s", report.Printable(r.Bottleneck.Text), report.Printable(r.Bottleneck.Hint))
	_ = table.Flush()
	return regexp.MustCompile(`(?m) +$`).ReplaceAllString(text.String(), "")
}

// WhyEmpty explains a report that has no frames.
func (r *Report) WhyEmpty() string {
	const start = "no frame was written, so there is nothing to measure"
	if r.Ended == timeUp && r.Inputs.Failed == 0 {
		return fmt.Sprintf("%s: none came in %.1f s; give it a longer --duration", start, r.Seconds)
	}
	return fmt.Sprintf("%s (inputs: %s%s)", start, r.Inputs, endings[r.Ended])
}

func (in Inputs) String() string {
	var parts []string
	words := []string{"done", "live", "failed", "unfinished"}
	for i, count := range []int{in.Done, in.Live, in.Failed, in.Unfinished} {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", words[i]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func cores(count float64) string {
	if count == 1 {
		return "1 core"
	}
	return fmt.Sprintf("%.4g cores", count)
}
