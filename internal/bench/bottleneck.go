package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Bottleneck is what held the run back.
type Bottleneck struct {
	Kind string `json:"kind"`
	// Stage is as --set takes it, or empty where no one stage is the cause.
	Stage string `json:"stage"`
	Text  string `json:"text"`
	Hint  string `json:"hint"`
}

const (
	// full is the utilisation at which cores count as fully used.
	full = 0.8
	// shortestRun is the number of seconds below which start-up dominates a run.
	shortestRun = 0.5
	// framesAtOnce is the most frames of one input that one of our filters works on in parallel.
	framesAtOnce = 8
)

func (r *Report) findBottleneck() *Bottleneck {
	switch {
	case r.paced && r.Dropped == 0:
		return &Bottleneck{"source-rate", "",
			fmt.Sprintf("the inputs' own rate. The stages kept up, on %.2f of %s", r.CoresUsed, cores(r.CoresAllowed)),
			"To see how fast the stages can go, bench a recording, without nvdecsrc's realtime."}
	case r.Seconds < shortestRun:
		return &Bottleneck{"start-up", "", "start-up. The run was too short to show another", "Give it more inputs, or longer ones."}
	case r.CoresUsed >= full*r.CoresAllowed:
		return r.heaviest()
	case r.CoresUsed >= full*r.CoresLeft:
		return &Bottleneck{"other-programs", "",
			fmt.Sprintf("other programs, which left %.1f of %s", r.CoresLeft, cores(r.CoresAllowed)),
			"The shares hold, but the rate does not: measure again when the machine is idle."}
	}
	return r.slowest()
}

// heaviest explains a run that has used all of its cores.
func (r *Report) heaviest() *Bottleneck {
	const text = "the CPU. The cores are full, and %.0f%% of their time goes to %s"
	top := slices.MaxFunc(r.Stages, func(a, b Stage) int { return cmp.Compare(a.Share, b.Share) })
	switch max(top.Share, r.Runner.Share, r.Unsplit.Share) {
	case top.Share:
		return &Bottleneck{"cpu", top.label, fmt.Sprintf(text, 100*top.Share, top.label), r.lighten(&top)}
	case r.Runner.Share:
		return &Bottleneck{"cpu", "", fmt.Sprintf(text, 100*r.Runner.Share, "the runner"),
			"It starts up, lists the inputs, keeps the records and joins shards. 'manifest: false' saves it a line for each frame."}
	}
	return &Bottleneck{"cpu", "", fmt.Sprintf(text, 100*r.Unsplit.Share, "the threads of "+strings.Join(r.Unsplit.Stages, " and ")),
		"To tell them apart, bench a config that has only one of them."}
}

// slowest explains a run that has left cores idle. The stage that frames spend longest in sets
// the pace, and its CPU time tells whether it worked or waited.
func (r *Report) slowest() *Bottleneck {
	held := func(s Stage) float64 {
		if !s.config.Element.Stock && !s.config.ReadsInputs() && !s.config.IsSink() {
			return s.BusySeconds / max(1, min(r.CoresAllowed, framesAtOnce))
		}
		return s.BusySeconds
	}
	top := slices.MaxFunc(r.Stages, func(a, b Stage) int { return cmp.Compare(held(a), held(b)) })
	cpuSeconds := top.CPUSeconds
	if slices.Contains(r.Unsplit.Stages, top.label) {
		cpuSeconds += r.Unsplit.CPUSeconds
	}
	found := func(kind, text, hint string) *Bottleneck {
		return &Bottleneck{kind, top.label, fmt.Sprintf(text+". Only %.1f of %s were in use", top.label, r.CoresUsed, cores(r.CoresAllowed)), hint}
	}
	const moreAtOnce = "More inputs at once (-j) "
	switch {
	case top.Backend == "gpu":
		return found("gpu", "the GPU, which %s waits for", moreAtOnce+"may fill it better. If they do not, it is at its limit.")
	case cpuSeconds >= top.BusySeconds/2:
		return found("serial", "%s, which cannot spread one input over all the cores", moreAtOnce+"would use the others. "+r.lighten(&top))
	case top.config.ReadsInputs():
		return found("reading", "reading the inputs, which %s waits for", moreAtOnce+"hide a slow disk's or network's delays. A local copy shows what the stages can do.")
	case top.config.WritesFrames() || top.config.Value("location") != "" && top.config.IsSink():
		return found("writing", "storage, which %s waits for", "--scratch tries another disk. Shards make fewer files, and a lower size or quality fewer bytes.")
	}
	return found("waiting", "%s, which waits and does not work", "See whether it keeps to a clock or a device, as a sink with sync does.")
}

// lighten says how a stage could use less CPU time.
func (r *Report) lighten(s *Stage) string {
	gpu := ""
	if s.Reason != "" {
		gpu = " A GPU would take this work over."
	}
	switch {
	case s.Backend == "gpu":
		return "It runs on the GPU, and this is the time to feed it and wait for it, so more cores would help."
	case s.config.ReadsInputs() && r.Decoded > 2*s.Frames:
		return fmt.Sprintf("It decodes %.0f frames for each that is taken, since frames depend on earlier ones. %s.keyframes=true, as the sampler, needs no others.",
			float64(r.Decoded)/float64(s.Frames), s.label) + gpu
	case !s.config.Element.Stock:
		return s.config.Element.Advice + gpu
	}
	return "It is a stock element: give it fewer or smaller frames, or see 'pipeline elements " + s.Element + "' for its settings."
}
