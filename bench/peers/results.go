package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// results has all that the page shows.
type results struct {
	Machine          string
	Cores            int
	Versions, Inputs []string
	Jobs             []jobResult
	// FirstFrame is in seconds. Failure says why it or PeakMB is missing.
	FirstFrame, PeakMB figure
	Failure            string `json:",omitempty"`
}

type figure struct {
	Command string
	Values  series
}

type jobResult struct {
	ID, Title string
	RGB       bool
	Goal      float64
	// ColdBytes is the size of an input that is dropped from the page cache before each run.
	ColdBytes    int64 `json:",omitempty"`
	Measurements []measurement
}

// A measurement is one tool's runs of one job. It has no times if it is not measured or has failed.
type measurement struct {
	Tool, Name           string
	NotMeasured, Failure string `json:",omitempty"`
	// Command is the first of Processes.
	Command             string
	Processes           int
	Seconds, CPUSeconds series
	Frames              int
	// Bytes is the size of the output, and BytesRead the most that a run read.
	Bytes, BytesRead int64
	Colour           *colourError
}

// A colourError is in levels of 8-bit RGB.
type colourError struct{ Mean, Max float64 }

func (j jobResult) of(tool string) measurement {
	if i := slices.IndexFunc(j.Measurements, func(m measurement) bool { return m.Tool == tool }); i >= 0 {
		return j.Measurements[i]
	}
	return measurement{}
}

func (m measurement) timed() bool { return len(m.Seconds) > 0 }

// A series has a value for each round.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// over divides round by round, as far as both go.
func (s series) over(other series) (ratios series) {
	for i := range min(len(s), len(other)) {
		ratios = append(ratios, s[i]/other[i])
	}
	return ratios
}

// timeFormat has enough digits to compare the series' times, in seconds, with others.
func (s series) timeFormat() string {
	if s.median() < 0.3 {
		return "%.3f"
	}
	return "%.2f"
}

func (s series) medianTime() string { return fmt.Sprintf(s.timeFormat()+" s", s.median()) }

// spread is the least and the most, each in the format.
func (s series) spread(format string) string {
	return fmt.Sprintf(format+" to "+format, slices.Min(s), slices.Max(s))
}

func (r *results) save(path string) error {
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return writeFile(path, string(text)+"\n")
}

func loadResults(path string) (*results, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r results
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &r, nil
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o666)
}
