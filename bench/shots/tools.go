package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// config writes the first frame of each shot, named by its index.
const config = `version: 1
vars: {output: out}
pipelines:
  shots:
    stages:
      - nvdecsrc
      - frameselect: {per: shot, pick: first}
      - colorconv
      - nvjpegenc
      - framesink: {location: "${output}/frames/{frame:06}.jpg"}
`

// framepipe returns the frames, after the first, at which frameselect begins a shot.
func framepipe(program, film string) (starts []int, _ error) {
	folder, err := os.MkdirTemp("", "shots")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path, out := filepath.Join(folder, "shots.yaml"), filepath.Join(folder, "out")
	if err := os.WriteFile(path, []byte(config), 0o644); err != nil {
		return nil, err
	} else if _, err := output(program, "run", path, film, "-o", out, "--backend", "cpu"); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(filepath.Join(out, "frames"))
	for _, file := range files {
		if index, _ := strconv.Atoi(strings.TrimSuffix(file.Name(), ".jpg")); index > 0 {
			starts = append(starts, index)
		}
	}
	return starts, err
}

// scdetScores has the score that ffmpeg's scdet gives each frame of a film.
type scdetScores []float64

func scdet(film string) (scores scdetScores, _ error) {
	text, err := output("ffmpeg", "-v", "error", "-i", film, "-vf", "scdet,metadata=print:key=lavfi.scd.score:file=-", "-f", "null", "-")
	if err != nil {
		return nil, err
	}
	for _, match := range regexp.MustCompile(`score=(\S+)`).FindAllSubmatch(text, -1) {
		score, err := strconv.ParseFloat(string(match[1]), 64)
		if err != nil {
			return nil, fmt.Errorf("scdet's output: %w", err)
		}
		scores = append(scores, score)
	}
	return scores, nil
}

func (s scdetScores) starts(threshold float64) (starts []int) {
	for i, score := range s {
		if score > threshold {
			starts = append(starts, i)
		}
	}
	return starts
}

// bestThreshold is the one that gives scdet its highest F1 on some films.
func bestThreshold(films []film) (best float64) {
	highest := 0.0
	for threshold := 0.25; threshold <= 40; threshold += 0.25 {
		s := newScore()
		for _, f := range films {
			s.add(f.truth, f.scdet.starts(threshold))
		}
		if s.f1() > highest {
			best, highest = threshold, s.f1()
		}
	}
	return best
}
