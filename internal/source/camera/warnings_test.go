package camera

import (
	"io"
	"strings"
	"testing"
	"time"
)

func TestAFlappingSourceIsReportedOnlySoOften(t *testing.T) {
	var said struct{ warnings, notes []string }
	listener := Listener{
		Warn:   func(text string) { said.warnings = append(said.warnings, text) },
		Inform: func(text string) { said.notes = append(said.notes, text) },
	}
	f := &receiver{shared: &shared{listener: listener}}
	for range 100 {
		f.reportDown(io.EOF, "trying again")
		f.reportDown(io.EOF, "trying again")
		f.reportUp(nil)
		f.up = false
	}
	f.reportDown(io.EOF, "trying again")
	if len(said.warnings) != 10 || len(said.notes) != 10 || !strings.Contains(said.warnings[9], "unreported") || f.shared.state.Problem == "" {
		t.Fatalf("it said %q and %q, and the state is %+v", said.warnings, said.notes, f.shared.state)
	}
	// An outage that outlasts the hour is reported after all.
	f.shared.warnings.since = time.Now().Add(-2 * time.Hour)
	f.reportDown(io.EOF, "trying again")
	f.reportUp(nil)
	if len(said.warnings) != 11 || len(said.notes) != 11 {
		t.Errorf("it said %q and %q", said.warnings, said.notes)
	}
}
