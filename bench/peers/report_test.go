package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMedian(t *testing.T) {
	for want, s := range map[float64]series{7: {7}, 2: {9, 1, 2}, 3: {4, 100, 1, 2}} {
		if got := s.median(); got != want {
			t.Errorf("the median of %v is %v, want %v", s, got, want)
		}
	}
}

func TestOnlyTheMarkedPartIsReplaced(t *testing.T) {
	got, err := replaceMarked("before\n"+beginMark+"old\n"+endMark+"after\n", "new\n")
	if want := "before\n" + beginMark + "new\n" + endMark + "after\n"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for _, page := range []string{"", beginMark, endMark, endMark + beginMark, beginMark + endMark + beginMark + endMark} {
		if _, err := replaceMarked(page, "new\n"); err == nil {
			t.Errorf("%q was accepted", page)
		}
	}
}

func TestTheDocsHaveTheMarks(t *testing.T) {
	page, err := os.ReadFile("../../docs/performance.md")
	if err == nil {
		_, err = replaceMarked(string(page), "")
	}
	if err != nil {
		t.Error(err)
	}
}

func TestTheReportShowsGoalsLossesAndGapsAndThePageOnlyTimes(t *testing.T) {
	ran := func(tool string, bytes int64, colour float64, seconds ...float64) measurement {
		return measurement{Tool: tool, Name: tool, Seconds: seconds, CPUSeconds: seconds, Bytes: bytes, Colour: &colourError{Mean: colour}}
	}
	r := results{Jobs: []jobResult{
		{Title: "a<b|c", Goal: 1.45, Measurements: []measurement{ran(ours, 100, 1, 2, 1, 4), ran(ffmpeg, 60, 3, 3, 3, 4), ran(floor, 0, 0, 1.5)}},
		{Title: "short", Goal: 2.3, Measurements: []measurement{ran(ours, 100, 1, 2), ran(ffmpeg, 100, 1, 4)}},
		{Title: "behind", RGB: true, Measurements: []measurement{ran(ours, 0, 1, 2), ran(oursUnpiped, 0, 1, 0.5), ran(opencv, 0, 0.5, 1), {Tool: pyav, Failure: "wrong frame"}}},
		{Title: "alone", RGB: true, Measurements: []measurement{ran(ours, 0, 1, 2), ran(opencv, 0, 1, 3), {Tool: pyav, NotMeasured: "missing"}}},
	}}
	path := filepath.Join(t.TempDir(), "page.md")
	if err := r.publish(path); err != nil {
		t.Fatal(err)
	}
	page, _ := os.ReadFile(path)
	const times = "| behind | 2.00 s (2.00 to 2.00); without the pipe 0.50 s |  |  | 1.00 s | failed: wrong frame |  |"
	if !strings.Contains(string(page), times) || strings.Contains(string(page), "missed") {
		t.Errorf("the page is:\n%s", page)
	}
	for _, want := range []string{
		`| a<b\|c | 2.00 s | 3.00 s | 1.50x (1.00 to 3.00) | 1.45x, met | 2.00x |`,
		"| 2.3x, **missed** | not measured |",
		"| 1.00 s, 0.50x | failed: wrong frame | not measured | **missed** |",
		"| in memory | 0.50 s (0.50 to 0.50) | 1.00 s, 2.00x |",
		"| 3.00 s, 1.50x | not measured: missing | not measured | not known |",
		`| a<b\|c |  | ffmpeg 0.60x |  |`,
		"| behind | opencv 0.50x |  | opencv 0.50x |",
	} {
		if !strings.Contains(r.report(), want) {
			t.Errorf("the report lacks %q:\n%s", want, r.report())
		}
	}
	chart, _ := os.ReadFile(beside(path, ".svg"))
	var drawn struct {
		Bars []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal(chart, &drawn); err != nil || len(drawn.Bars) != 10 || drawn.Bars[0].Width != barWidth/2.0 {
		t.Errorf("the chart has the bars %v, %v; want 10, the first at half the scale", drawn.Bars, err)
	}
}

func TestThePageHasBytesReadOnlyForColdJobs(t *testing.T) {
	read := []measurement{{Tool: ours, Seconds: series{0.0625}, BytesRead: 5e7}, {Tool: ffmpeg, Seconds: series{1}, BytesRead: 36e6}}
	r := results{Jobs: []jobResult{{Title: "warm", Measurements: read}, {Title: "cold", ColdBytes: 4e9, Measurements: read}}}
	const want = "| cold | 0.062 s (0.062 to 0.062) | 1.00 s |  |  |  |  |\n| the same, bytes read | 50.0 MB (1.2%) | 36.0 MB |  |  |  |  |\n"
	if page := r.summary(); !strings.Contains(page, want) || strings.Count(page, "bytes read") != 1 {
		t.Errorf("the page is:\n%s", page)
	}
}
