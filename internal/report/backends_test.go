package report

import (
	"strings"
	"testing"
	"time"
)

func TestTheSummaryGivesEachReasonForTheCPUOnce(t *testing.T) {
	onCPU := func(name string, reasons ...string) Stage {
		stage := Stage{Name: name}
		for _, reason := range reasons {
			stage.Uses = append(stage.Uses, BackendUse{Backend: "cpu", Reason: reason, Inputs: 2})
		}
		return stage
	}
	for want, stages := range map[string][]Stage{
		"  a  cpu  2 inputs: no driver\n  b  cpu  2 inputs\n": {onCPU("a", "no driver"), onCPU("b", "no driver")},
		"  a  cpu  2 inputs: ProRes\n  b  cpu  2 inputs: no memory\n  c  cpu  2 inputs: as for b\n": {
			onCPU("a", "ProRes"), onCPU("b", "no memory"), onCPU("c", "no memory"),
		},
	} {
		summary := Summarize(Snapshot{Pipelines: []Pipeline{{Stages: stages}}}, time.Second)
		if _, got, _ := strings.Cut(summary.Text, "\n"); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}
