//go:build cuda

// Command gpucheck tests and times the GPU back end on a host that has only the driver. The
// bundle's run script starts it, with the bundle's programs on the PATH.
//
// It never opens the GPU itself. All that does runs in a process with a time limit, so that
// a crash or a hang costs one line of the table.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	flag "github.com/spf13/pflag"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

const usage = "usage: run [--logs DIR] [--rehearse] [doctor] [speed] [conformance] [python] [tune] [peers]"

var (
	partNames = []string{"doctor", "speed", "conformance", "python", "tune", "peers"}
	parts     = map[string]func(*part){
		"doctor": (*part).doctor, "speed": (*part).speed, "conformance": (*part).conformance,
		"python": (*part).python, "tune": (*part).tune, "peers": (*part).peers,
	}
)

// partLimit keeps a part under eight minutes, with the self-tests before it and the clearing up after it.
const partLimit = 6*time.Minute + 45*time.Second

const summaryFile = "summary.txt"

var errOutOfTime = errors.New("the part ran out of time")

// check is one run of the bundle.
type check struct {
	report
	logs, scratch string
	// rehearse is for test doubles. Everything is timed briefly, and the peers run on the CPU.
	rehearse bool
	clip     string
	// A rate is taken over the window, which starts warmUp after the first frame.
	warmUp, window time.Duration
	usable         map[stages.Stage]bool
}

// part is one of the parts at work.
type part struct {
	*check
	name string
	ctx  context.Context
	log  *log.Logger
}

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && os.Args[1] == childCommand {
		os.Exit(child(os.Args[2:]))
	}
	c := &check{warmUp: 3 * time.Second, window: 10 * time.Second}
	flag.StringVar(&c.logs, "logs", "gpu-check-logs", "")
	flag.BoolVar(&c.rehearse, "rehearse", false, "")
	flag.Usage = func() { log.Print(usage) }
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = partNames
	} else if i := slices.IndexFunc(names, func(name string) bool { return parts[name] == nil }); i >= 0 {
		log.Printf("there is no part %q\n%s", names[i], usage)
		os.Exit(2)
	}
	if err := c.run(names); err != nil {
		c.add(row{"run", "setting up", failed, err.Error()})
	}
	table := c.String()
	if c.rehearse {
		table = "This is a dry run. Its figures say nothing of a GPU.\n" + table
	}
	if err := os.WriteFile(filepath.Join(c.logs, summaryFile), []byte(table), 0o644); err != nil {
		log.Print(err)
	}
	fmt.Print("\n", table)
	os.Exit(map[verdict]int{allPassed: 0, someFailed: 1, partial: 3}[c.verdict()])
}

func (c *check) run(names []string) (err error) {
	clips, _ := filepath.Glob(fixtures.Root("build", "clip.*"))
	if c.rehearse {
		clips, c.warmUp, c.window = []string{fixtures.Path("h264.mp4")}, 0, 300*time.Millisecond
	} else if clips == nil {
		return errors.New("the bundle has no clip")
	}
	c.clip = clips[0]
	if err := os.MkdirAll(c.logs, 0o777); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(c.logs, summaryFile)) // or an earlier verdict could pass for this run's
	if c.scratch, err = os.MkdirTemp("", "gpu-check"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(c.scratch) }()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	for _, name := range names {
		if err := c.runPart(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (c *check) runPart(ctx context.Context, name string) error {
	file, err := os.Create(filepath.Join(c.logs, name+".log"))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	p := &part{c, name, ctx, log.New(file, "", log.Ltime)}
	if c.usable == nil {
		p.selfTests()
	}
	var cancel context.CancelFunc
	p.ctx, cancel = context.WithTimeoutCause(ctx, partLimit, errOutOfTime)
	defer cancel()
	parts[name](p)
	return nil
}

// record adds a line to the table, and shows it at once in case the run is killed.
func (p *part) record(name string, outcome outcome, detail string) {
	r := row{p.name, name, outcome, detail}
	p.add(r)
	p.log.Print(r)
	log.Print(r)
}

// recordError tells work that failed from work that the part had no time for.
func (p *part) recordError(name string, err error) {
	if p.cutShort(err) {
		p.record(name, notRun, err.Error())
	} else {
		p.record(name, failed, err.Error())
	}
}

func (p *part) cutShort(err error) bool { return err != nil && errors.Is(err, context.Cause(p.ctx)) }

// has reports whether some stages all passed their self-tests.
func (c *check) has(needed ...stages.Stage) bool {
	return !slices.ContainsFunc(needed, func(s stages.Stage) bool { return !c.usable[s] })
}

// needs is has, but records the work that is left out.
func (p *part) needs(name string, needed ...stages.Stage) bool {
	if !p.has(needed...) {
		p.record(name, notRun, fmt.Sprint("needs ", needed))
	}
	return p.has(needed...)
}
