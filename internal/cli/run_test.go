package cli

import (
	"context"
	"errors"
	"testing"

	"github.com/framepipe/framepipe/internal/report"
)

func TestExitStatusOfARun(t *testing.T) {
	interrupted, cancel := context.WithCancelCause(t.Context())
	cancel(exitStatus(130))
	refusal := errors.New("no such column")
	for name, c := range map[string]struct {
		ctx           context.Context
		summary       *report.Summary
		refusal, want error
	}{
		"all done":                {t.Context(), &report.Summary{}, nil, nil},
		"all skipped":             {t.Context(), &report.Summary{AllSkipped: true}, nil, nil},
		"an input failed":         {t.Context(), &report.Summary{InputFailed: true}, nil, statusFailed},
		"halted":                  {t.Context(), &report.Summary{Halted: errors.New("disk full")}, nil, statusFailed},
		"refused":                 {t.Context(), nil, refusal, refusal},
		"a signal after failures": {interrupted, &report.Summary{InputFailed: true}, nil, exitStatus(130)},
		"a signal while planning": {interrupted, nil, context.Canceled, exitStatus(130)},
	} {
		if got := outcome(c.ctx, c.summary, c.refusal); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
