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

const (
	// patience is the time at one job, imports included, after which a peer is given no more rounds.
	patience = 4 * time.Second
	// Start-up is quick and noisy, so it is measured more often.
	startupsPerRound = 3
)

type session struct {
	options
	used         []input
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
	jobs, err := s.chosenJobs(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.useOwnCache(ctx); err != nil {
		return nil, err
	}
	r := &results{Machine: machine(), Cores: runtime.GOMAXPROCS(0)}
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
	for _, j := range jobs {
		if ctx.Err() == nil {
			r.Jobs = append(r.Jobs, s.compare(ctx, j, tools))
		}
	}
	if o.tools.has(ours) {
		if err := s.footprint(ctx, r); err != nil {
			log.Print(err)
			r.Failure = s.anonymous(err.Error())
		}
	}
	for _, in := range s.used {
		r.Inputs = append(r.Inputs, in.String())
	}
	return r, ctx.Err()
}

// chosenJobs makes every input ready before anything is timed.
func (s *session) chosenJobs(ctx context.Context) (jobs []job, err error) {
	for _, j := range allJobs(s.seed) {
		if !s.jobs.has(j.id) {
			continue
		}
		in, err := s.input(ctx, j.input)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, j.on(in))
	}
	return jobs, nil
}

// useOwnCache keeps the tools out of the user's cache folder. GStreamer's registry is there too, so framepipe is run once to rebuild it off the clock.
func (s *session) useOwnCache(ctx context.Context) error {
	if err := os.Setenv("XDG_CACHE_HOME", filepath.Join(s.scratch, "cache")); err != nil || !s.tools.has(ours) && !s.tools.has(oursUnpiped) {
		return err
	}
	_, err := output(ctx, framepipeCommand("configs/decode.yaml", s.out, "--set", "nvdecsrc.count=1"))
	return err
}

func (s *session) forgetIndices() error {
	return os.RemoveAll(filepath.Join(s.scratch, "cache", "framepipe"))
}

// compare has the tools take turns at a job, each round starting one tool further on.
func (s *session) compare(ctx context.Context, j job, tools []tool) jobResult {
	r := jobResult{ID: j.id, Title: j.title, RGB: j.rgb, Goal: j.goal}
	if j.cold {
		r.ColdBytes = j.videos[0].bytes
	}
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
	rounds := s.rounds
	if j.id == oneJob {
		rounds *= startupsPerRound
	}
	for round := range rounds {
		for turn := range plans {
			i := (round + turn) % len(plans)
			m := &r.Measurements[i]
			if !s.runsAgain(j, m.Tool, round, spent[i]) || m.NotMeasured != "" || m.Failure != "" || ctx.Err() != nil {
				continue
			}
			began := time.Now()
			t, err := s.try(ctx, j, plans[i], round == 0 && m.Tool == ours)
			spent[i] += time.Since(began)
			if err == nil && round == 0 {
				m.Colour, err = s.check(ctx, j, t.pictures)
			}
			if err != nil {
				log.Printf("%s, %s: %v", j.id, m.Name, err)
				m.Failure, m.Seconds, m.CPUSeconds, m.BytesRead = s.anonymous(err.Error()), nil, nil, 0
				continue
			}
			log.Printf("%-6s %-22s %7.3f s, %6.2f s of CPU, read %s", j.id, m.Name, t.Seconds, t.CPUSeconds, megabytes(t.BytesRead))
			m.Seconds, m.CPUSeconds = append(m.Seconds, t.Seconds), append(m.CPUSeconds, t.CPUSeconds)
			m.Frames, m.Bytes, m.BytesRead = t.Frames, t.bytes, max(m.BytesRead, t.BytesRead)
		}
	}
	return r
}

// try runs a plan with no index in the cache, or with the one that framepipe left before its first run of the job.
func (s *session) try(ctx context.Context, j job, p *plan, oursFirst bool) (t trial, err error) {
	if !j.indexed {
		err = s.forgetIndices()
	} else if oursFirst {
		_, err = p.try(ctx, j, s.out)
	}
	if err != nil {
		return t, err
	}
	return p.try(ctx, j, s.out)
}

// runsAgain gives every round to the two sides of a goal and to PyAV, the nearest peer, and keeps the whole run short by giving the others fewer.
func (o options) runsAgain(j job, tool string, round int, spent time.Duration) bool {
	return isOurs(tool) || tool == pyav || tool == ffmpeg && j.goal > 0 || round < o.peerRounds && spent < patience
}

// anonymous leaves this machine's folders out of text for the page.
func (s *session) anonymous(text string) string {
	pairs := [][2]string{{s.out, "out"}, {s.scratch + "/", ""}, {s.python, "python3"}, {systemPython, "python3"}, {s.gstLibav, "gst-libav"}}
	for _, in := range s.used {
		pairs = append(pairs, [2]string{in.path, filepath.Base(in.path)})
	}
	for _, pair := range pairs {
		if len(pair[0]) > 2 {
			text = strings.ReplaceAll(text, pair[0], pair[1])
		}
	}
	return text
}

// abridged ends a command that names many videos after the first of them.
func abridged(c command) string {
	isVideo := func(word string) bool { return strings.HasSuffix(word, ".mp4") || strings.HasSuffix(word, ".avi") }
	first := slices.IndexFunc(c, isVideo)
	if next := first + 2; first >= 0 && next < len(c) && isVideo(c[next]) {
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
