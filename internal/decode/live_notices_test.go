package decode

import (
	"io"
	"strings"
	"testing"
	"time"
)

type transcript struct {
	silent
	warnings, notes []string
}

func (t *transcript) Warn(text string)   { t.warnings = append(t.warnings, text) }
func (t *transcript) Inform(text string) { t.notes = append(t.notes, text) }

func TestAFlappingSourceIsReportedOnlySoOften(t *testing.T) {
	var said transcript
	f := &feed{shared: &shared{listener: &said}}
	for range 100 {
		f.goDown(io.EOF, "trying again")
		f.goDown(io.EOF, "trying again")
		f.comeUp(nil)
		f.up = false
	}
	f.goDown(io.EOF, "trying again")
	if len(said.warnings) != 10 || len(said.notes) != 10 || !strings.Contains(said.warnings[9], "unreported") || f.shared.state.Problem == "" {
		t.Fatalf("it said %q and %q, and the state is %+v", said.warnings, said.notes, f.shared.state)
	}
	// An outage that outlasts the hour is reported after all.
	f.shared.warnings.since = time.Now().Add(-2 * time.Hour)
	f.goDown(io.EOF, "trying again")
	if f.comeUp(nil); len(said.warnings) != 11 || len(said.notes) != 11 {
		t.Errorf("it said %q and %q", said.warnings, said.notes)
	}
}
