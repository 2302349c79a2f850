package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// patience is the time at one job, imports included, after which a peer is given no more rounds.
const patience = 8 * time.Second

type session struct {
	options
	inputs       inputs
	scratch, out string
	// missing has, by id, why a tool cannot be run.
	missing map[string]string
}

func measure(ctx context.Context, o options) (*results, error) {
	scratch, err := os.MkdirTemp("", "peers")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	s := session{options: o, scratch: scratch, out: filepath.Join(scratch, "out"), missing: map[string]string{}}
	if s.inputs, err = probeInputs(ctx, o); err != nil {
		return nil, err
	}
	r := &results{Machine: machine(), Inputs: s.describeInputs(), Cores: runtime.GOMAXPROCS(0)}
	tools := slices.DeleteFunc(allTools(o, scratch), func(t tool) bool { return !o.tools.has(t.id) })
	for _, t := range tools {
		text, err := output(ctx, t.version)
		if err != nil {
			log.Printf("%s is not measured: %v", t.name, err)
			s.missing[t.id] = "it is not installed"
			continue
		}
		version, _, _ := strings.Cut(text, "\n")
		version, _, _ = strings.Cut(version, " Copyright")
		if !slices.Contains(r.Versions, version) {
			r.Versions = append(r.Versions, version)
		}
	}
	for _, j := range allJobs(s.inputs, o.seed) {
		if o.jobs.has(j.id) && ctx.Err() == nil {
			r.Jobs = append(r.Jobs, s.compare(ctx, j, tools))
		}
	}
	if o.tools.has(ours) {
		if err := s.footprint(ctx, r); err != nil {
			log.Print(err)
			r.Failure = s.anonymous(err.Error())
		}
	}
	return r, ctx.Err()
}

// compare has the tools take turns at a job, each round starting one tool further on.
func (s *session) compare(ctx context.Context, j job, tools []tool) jobResult {
	r := jobResult{ID: j.id, Title: j.title, RGB: j.rgb, Goal: j.goal}
	var plans []*plan
	for _, t := range tools {
		if p := t.plan(j, s.out); p != nil {
			m := measurement{Tool: t.id, Name: t.name, NotMeasured: p.cannot, Processes: len(p.commands)}
			if p.cannot == "" {
				m.NotMeasured, m.Command = s.missing[t.id], s.anonymous(abridged(p.commands[0]))
			}
			plans, r.Measurements = append(plans, p), append(r.Measurements, m)
		}
	}
	spent := make([]time.Duration, len(plans))
	for round := range s.rounds {
		for turn := range plans {
			i := (round + turn) % len(plans)
			m := &r.Measurements[i]
			if !s.runsAgain(j, m.Tool, round, spent[i]) || m.NotMeasured != "" || m.Failure != "" || ctx.Err() != nil {
				continue
			}
			began := time.Now()
			t, err := plans[i].try(ctx, j, s.out)
			spent[i] += time.Since(began)
			if err == nil && round == 0 {
				m.Colour, err = s.check(ctx, j, t.pictures)
			}
			if err != nil {
				log.Printf("%s, %s: %v", j.id, m.Name, err)
				m.Failure, m.Seconds, m.CPUSeconds = s.anonymous(err.Error()), nil, nil
				continue
			}
			log.Printf("%-6s %-22s %6.2f s, %6.2f s of CPU", j.id, m.Name, t.Seconds, t.CPUSeconds)
			m.Seconds, m.CPUSeconds = append(m.Seconds, t.Seconds), append(m.CPUSeconds, t.CPUSeconds)
			m.Frames, m.Bytes = t.Frames, t.bytes
		}
	}
	return r
}

// runsAgain gives every round to the two sides of a goal, and keeps the whole run short by giving the others fewer.
func (o options) runsAgain(j job, tool string, round int, spent time.Duration) bool {
	return isOurs(tool) || tool == ffmpeg && j.goal > 0 || round < o.peerRounds && spent < patience
}

func (s *session) describeInputs() []string {
	in := s.inputs
	lines := []string{fmt.Sprintf("%s: %s", filepath.Base(in.hd.path), in.hd)}
	if s.clip != "" {
		return lines
	}
	return append(lines, fmt.Sprintf("%s: %s", filepath.Base(in.long.path), in.long),
		fmt.Sprintf("clips: %d files, the first %s", len(in.clips), in.clips[0]))
}

// anonymous leaves this machine's folders out of text for the page.
func (s *session) anonymous(text string) string {
	for _, pair := range [][2]string{
		{s.out, "out"}, {s.scratch + "/", ""}, {s.python, "python3"}, {systemPython, "python3"},
		{s.gstLibav, "gst-libav"}, {filepath.Dir(s.inputs.hd.path) + "/", ""},
	} {
		if len(pair[0]) > 2 {
			text = strings.ReplaceAll(text, pair[0], pair[1])
		}
	}
	return text
}

// abridged ends a command that names many videos after the first of them.
func abridged(c command) string {
	first := slices.IndexFunc(c, func(word string) bool { return strings.HasSuffix(word, ".mp4") })
	if next := first + 2; first >= 0 && next < len(c) && strings.HasSuffix(c[next], ".mp4") {
		c = c[:next].with("...")
	}
	return strings.Join(c, " ")
}

func machine() string {
	field := func(path, name string) string {
		text, _ := os.ReadFile(path)
		_, rest, _ := strings.Cut(string(text), name)
		line, _, _ := strings.Cut(rest, "\n")
		return strings.Trim(line, " \t:=\"")
	}
	var kibibytes float64
	_, _ = fmt.Sscan(field("/proc/meminfo", "MemTotal"), &kibibytes)
	return fmt.Sprintf("%d cores of %s (%s), %.0f GiB of memory, %s", runtime.GOMAXPROCS(0),
		field("/proc/cpuinfo", "model name"), runtime.GOARCH, kibibytes/(1<<20), field("/etc/os-release", "PRETTY_NAME"))
}
