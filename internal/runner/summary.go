package runner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
)

// Summary says what a run did, and what ran where and why.
type Summary struct {
	config        *config.Config
	inputs        int
	ignored       []string
	frames, bytes int64
	elapsed       time.Duration

	mu           sync.Mutex
	done, failed int
	packets      int64
	// uses and unplanned count inputs.
	uses      map[stageID]map[backend.Use]int
	unplanned map[string]int
}

type stageID struct{ pipeline, stage string }

func newSummary(c *config.Config) *Summary {
	return &Summary{config: c, uses: map[stageID]map[backend.Use]int{}, unplanned: map[string]int{}}
}

func (s *Summary) finish(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.failed++
	} else {
		s.done++
	}
}

func (s *Summary) used(pipeline, stage string, use backend.Use) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := stageID{pipeline, stage}
	if s.uses[id] == nil {
		s.uses[id] = map[backend.Use]int{}
	}
	s.uses[id][use]++
}

func (s *Summary) decoded(d gstx.Decoding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.packets += d.Packets; d.Unplanned != "" {
		s.unplanned[d.Unplanned]++
	}
}

// Failed reports whether any input failed.
func (s *Summary) Failed() bool { return s.failed > 0 }

func (s *Summary) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s done", count(s.done, "input"))
	if s.failed > 0 {
		fmt.Fprintf(&text, ", %d failed", s.failed)
	}
	if left := s.inputs - s.done - s.failed; left > 0 {
		fmt.Fprintf(&text, ", %d left unfinished", left)
	}
	fmt.Fprintf(&text, ": %s (%.1f MB) in %.2f s, %.0f frames/s",
		count(int(s.frames), "frame"), float64(s.bytes)/1e6, s.elapsed.Seconds(), float64(s.frames)/s.elapsed.Seconds())
	if s.config.Output != "" && s.frames > 0 {
		fmt.Fprintf(&text, ", under %s", Printable(s.config.Output))
	}
	text.WriteString("\n")
	s.writeBackends(&text)
	if s.packets > 0 {
		fmt.Fprintf(&text, "Decoded %s\n", count(int(s.packets), "packet"))
	}
	for _, reason := range slices.Sorted(maps.Keys(s.unplanned)) {
		fmt.Fprintf(&text, "  %s from the start, because %s\n", count(s.unplanned[reason], "input"), reason)
	}
	if len(s.ignored) > 0 {
		fmt.Fprintf(&text, "Passed over %s without a video extension, such as %s\n", count(len(s.ignored), "file"), Printable(s.ignored[0]))
	}
	return text.String()
}

func (s *Summary) writeBackends(text *strings.Builder) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	for _, pipeline := range s.config.Pipelines {
		for _, stage := range pipeline.Stages {
			label, uses := stage.Name, s.uses[stageID{pipeline.Name, stage.Name}]
			if len(s.config.Pipelines) > 1 {
				label = pipeline.Name + "/" + label
			}
			for _, use := range slices.SortedFunc(maps.Keys(uses), func(a, b backend.Use) int {
				return cmp.Or(cmp.Compare(a.Backend, b.Backend), cmp.Compare(a.Reason, b.Reason))
			}) {
				line := fmt.Sprintf("  %s\t%s\t%s", Printable(label), use.Backend, count(uses[use], "input"))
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
