package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/report"
)

type parsed struct {
	Event, State, Cause string
	Frame, Count        int64
	Seconds             float64
}

func parse(t *testing.T, text []byte) (all []parsed) {
	t.Helper()
	for line := range bytes.Lines(text) {
		all = append(all, parsed{})
		if err := json.Unmarshal(line, &all[len(all)-1]); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
	}
	return all
}

// expectAccounted fails unless each frame from 0 on has its event, or is counted where that would be.
func expectAccounted(t *testing.T, text []byte, frames int64, gaps int) {
	t.Helper()
	var next int64
	for _, e := range parse(t, text) {
		switch {
		case e.Event == "missed":
			next, gaps = next+e.Count, gaps-1
		case e.Frame != next:
			t.Fatalf("frame %d stands where %d should", e.Frame, next)
		default:
			next++
		}
	}
	if next != frames || gaps != 0 {
		t.Errorf("%d of %d frames are accounted for, and %d gaps are missing", next, frames, gaps)
	}
}

// sender returns a function that announces so many more frames, and the count so far.
func sender(s *Stream, path string) (send func(int), sent *int64) {
	sent = new(int64)
	return func(more int) {
		for range more {
			s.Frames([]output.Stored{{Entry: output.Entry{Frame: *sent, Path: path}}})
			*sent++
		}
	}, sent
}

func TestASlowReaderIsToldWhatItMissed(t *testing.T) {
	s, q := New(nil), newQueue()
	s.add(q)
	const pathBytes = 3000
	send, sent := sender(s, strings.Repeat("a", pathBytes))
	send(queueBytes / pathBytes)
	if q.bytes > queueBytes {
		t.Errorf("the queue holds %d bytes", q.bytes)
	}
	var text []byte
	read := func() {
		for chunk, _ := q.next(nil); len(chunk) > 0; chunk, _ = q.next(nil) {
			text = append(text, chunk...)
			if len(chunk) > chunkBytes {
				t.Fatalf("a chunk has %d bytes", len(chunk))
			}
		}
	}
	for range 2 {
		chunk, _ := q.next(nil)
		text = append(text, chunk...)
	}
	send(5)
	read()
	expectAccounted(t, text, *sent, 2)

	send(2 * lastBytes / pathBytes)
	q.cut(lastBytes)
	read()
	expectAccounted(t, text, *sent, 3)
}

// disk takes so many more bytes.
type disk struct {
	bytes.Buffer
	room int
}

func (d *disk) Write(data []byte) (int, error) {
	written, _ := d.Buffer.Write(data[:min(d.room, len(data))])
	d.room -= written
	if written < len(data) {
		return written, syscall.ENOSPC
	}
	return written, nil
}

func TestAFullDiskLeavesWholeLinesAndACount(t *testing.T) {
	s, file, warnings := New(nil), &disk{room: 500}, 0
	s.add(&regularFile{to: file, warn: func(string) { warnings++ }})
	send, sent := sender(s, "a.jpg")
	send(20)
	file.room = 1 << 20
	send(2)
	expectAccounted(t, file.Bytes(), *sent, 1)
	if warnings != 1 {
		t.Errorf("%d warnings", warnings)
	}
}

func TestWithoutReadersAFrameCostsNoGarbage(t *testing.T) {
	s, frames := New(nil), make([]output.Stored, 1)
	if garbage := testing.AllocsPerRun(100, func() { s.Frames(frames) }); garbage != 0 {
		t.Errorf("it allocates %v times", garbage)
	}
}

func recorded() (*Stream, *bytes.Buffer) {
	s, text := New(nil), &bytes.Buffer{}
	s.add(&regularFile{to: text})
	return s, text
}

func TestACauseHasNoSecret(t *testing.T) {
	s, text := recorded()
	s.Input("p", frame.Input{Name: "p"}, Failed, "cannot open rtsp://user:s3cret@camera.invalid/door")
	if got := text.String(); strings.Contains(got, "s3cret") || !strings.Contains(got, "camera.invalid/door") {
		t.Errorf("got %s", got)
	}
}

func TestOutagesAreFoundFromStatuses(t *testing.T) {
	s, text := recorded()
	outages := Outages{Reconnects: true}
	for i, step := range []struct {
		edited   bool
		state    report.State
		problem  string
		connects int64
		want     string
	}{
		{true, report.Connecting, "", 0, ""},
		{false, report.Running, "", 1, ""},
		{false, report.Connecting, "reset", 1, "started reset 0;"},
		{false, report.Connecting, "refused", 1, ""},
		{false, report.Running, "", 2, "ended  2;"},
		{false, report.Running, "", 3, "started the connection was lost 0;ended  0;"},
		{false, report.Running, "disk full", 3, ""},
		{true, report.Connecting, "", 3, ""},
		{false, report.Running, "", 4, ""},
	} {
		status, got := report.LiveInput{State: step.state, Problem: step.problem, Connects: step.connects}, ""
		if step.edited {
			outages.Edited(status)
		}
		outages.Update(s, "p", status, time.Unix(int64(i), 0))
		for _, e := range parse(t, text.Next(text.Len())) {
			got += fmt.Sprintf("%s %s %v;", e.State, e.Cause, e.Seconds)
		}
		if got != step.want {
			t.Errorf("step %d gives %q, want %q", i, got, step.want)
		}
	}
}
