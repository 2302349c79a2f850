//go:build cuda

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

func newPart(t *testing.T) *part {
	c := &check{scratch: t.TempDir(), window: 50 * time.Millisecond, usable: map[stages.Stage]bool{stages.Kernels: true}}
	return &part{c, "test", t.Context(), log.New(io.Discard, "", 0)}
}

func TestTheVerdictIsTheWorstLine(t *testing.T) {
	p := newPart(t)
	expect := func(want verdict) {
		t.Helper()
		if table := p.String(); !strings.HasSuffix(table, "\n"+string(want)+"\n") {
			t.Errorf("want %s:\n%s", want, table)
		}
	}
	p.judge("just enough", 3600, 4000, 0.9)
	p.judge("too slow", 4800, 5400, 0.9)
	p.judge("unmeasured", 4800, 0, 0.9)
	p.record("a peer", absent, "")
	if len(p.rows) != 3 || p.rows[0].outcome != met || p.rows[1].outcome != missed || !p.needs("kernels", stages.Kernels) {
		t.Errorf("the lines are %v", p.rows)
	}
	expect(allPassed)
	p.needs("the job", stages.Kernels, stages.NVDEC)
	expect(partial)
	p.recordError("a test", errHung)
	expect(someFailed)
}

func TestAHangIsEndedWithItsChildrenAndCostsOneLine(t *testing.T) {
	p, pidFile := newPart(t), filepath.Join(t.TempDir(), "pid")
	output, err := p.within(time.Second, program("sh", "-c", `trap "" QUIT; sleep 600 & echo $! >"$0"; echo so far; wait`, pidFile))
	if !errors.Is(err, errHung) || p.cutShort(err) || output != "so far\n" {
		t.Fatalf("it printed %q: %v", output, err)
	}
	var pid int
	_, _ = fmt.Sscan(string(fixtures.Read(t, pidFile)), &pid)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		// Where nothing reaps it, a killed process stays as a zombie.
		if state, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err != nil || strings.Contains(string(state), ") Z ") {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("its child lives on: ", syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	if output, err := p.within(time.Minute, program("echo", "next")); output != "next\n" || err != nil {
		t.Errorf("the next one printed %q: %v", output, err)
	}
}

func TestWorkAfterTheDeadlineIsNotRun(t *testing.T) {
	p := newPart(t)
	ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, errOutOfTime)
	defer cancel()
	p.ctx = ctx
	for range 2 {
		p.measure("endless", false, func(ctx context.Context, _ string) error {
			_, err := p.execute(ctx, program("sleep", "600"))
			return err
		})
	}
	if len(p.rows) != 2 || p.verdict() != partial {
		t.Error(p)
	}
}

func TestWorkThatEndsBeforeItsWindowGivesNoFigure(t *testing.T) {
	for script, want := range map[string]string{`touch "$0/0.jpg"`: "ran out of input", "echo broken; exit 1": "broken"} {
		p := newPart(t)
		p.window = time.Hour
		rate := p.measure("brief", true, func(ctx context.Context, folder string) error {
			_, err := p.execute(ctx, program("sh", "-c", script, folder))
			return err
		})
		if rate != 0 || p.verdict() != someFailed || !strings.Contains(p.String(), want) {
			t.Errorf("%s gives %v:\n%s", script, rate, p)
		}
	}
}

func TestOnlyTheFramesOfTheWindowCount(t *testing.T) {
	folder, at := t.TempDir(), func(second int64) time.Time { return time.Unix(1e9+second, 0) }
	var tally string
	for second := range int64(6) {
		for _, name := range []string{"%d.jpg", ".draft-%d.tmp"} {
			fixtures.Check(t, os.Chtimes(fixtures.Write(t, nil, folder, "clip", fmt.Sprintf(name, second)), at(0), at(second)))
		}
		tally += fmt.Sprintln(at(second).UnixNano(), 100)
	}
	fixtures.Write(t, []byte(tally), folder, "a"+tallyExtension)
	made := &counter{folder: folder}
	if got, later := made.between(at(1), at(4)), made.between(at(1), at(5)); got != 303 || later != 404 || len(fixtures.Files(t, folder)) != 7 {
		t.Errorf("%d and then %d frames, leaving %q", got, later, fixtures.Files(t, folder))
	}
}

func TestOnlyAClearGainChangesASetting(t *testing.T) {
	for want, rates := range map[int]map[int]float64{8: {4: 1020, 8: 1000, 16: 900}, 16: {4: 1040, 8: 1000, 16: 1050}, 4: {4: 500}} {
		if got := fastest(8, []int{4, 8, 16}, rates); got != want {
			t.Errorf("%v gives %d", rates, got)
		}
	}
}
