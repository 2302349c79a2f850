// Command peers times the CPU back end beside other tools and the codec libraries alone. They
// take turns, so that a noisy machine is fair to all. 'make bench' runs it from the repository's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

type options struct {
	inputs, clip string
	// derived keeps the inputs that the folder of inputs lacks.
	derived            string
	jobs, tools        filter
	rounds, peerRounds int
	seed               uint64
	// python has OpenCV, PyAV and torchcodec, and gstLibav is where gst-libav's plugin was unpacked.
	python, gstLibav string
}

// A filter names what is to run. An empty one lets everything.
type filter []string

func (f filter) has(name string) bool { return len(f) == 0 || slices.Contains(f, name) }

func filterFlag(f *filter, name string, known []string) {
	choices := strings.Join(known, ",")
	flag.Func(name, "only these, of "+choices, func(list string) error {
		*f = strings.Fields(strings.ReplaceAll(list, ",", " "))
		for _, word := range *f {
			if !slices.Contains(known, word) {
				return fmt.Errorf("%q is not one of %s", word, choices)
			}
		}
		return nil
	})
}

func main() {
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.inputs, "inputs", "", "a `folder` with hd.mp4, long.mp4 and clips/")
	flag.StringVar(&o.clip, "clip", "", "one `video` to stand for all the inputs")
	flag.StringVar(&o.derived, "derived", "build/bench-derived", "a `folder` to keep large.mp4, large.mkv and avi/ in, if the inputs lack them")
	filterFlag(&o.jobs, "jobs", jobIDs())
	filterFlag(&o.tools, "tools", toolIDs())
	flag.IntVar(&o.rounds, "rounds", 5, "runs of framepipe and PyAV, and of ffmpeg where there is a goal")
	flag.IntVar(&o.peerRounds, "peer-rounds", 3, "the most runs of the others")
	flag.Uint64Var(&o.seed, "seed", 1, "chooses the random places")
	flag.StringVar(&o.python, "python", "python3", "a Python that has OpenCV, PyAV, Pillow, torchcodec and torchvision")
	flag.StringVar(&o.gstLibav, "gst-libav", "", "a `folder` with GStreamer's libav plugin, unless that is installed")
	page := flag.String("page", "build/bench/performance.md", "the `file` whose marked part is rewritten; the chart and the raw results go beside it")
	render := flag.Bool("render", false, "measure nothing, and write the page from the saved results")
	flag.Parse()
	if flag.NArg() > 0 || o.rounds < 1 || o.peerRounds < 1 || !*render && (o.inputs == "") == (o.clip == "") {
		log.Print("peers needs one of -inputs, -clip and -render, and at least one round")
		flag.Usage()
		os.Exit(2)
	}
	if err := benchmark(o, *page, *render); err != nil {
		log.Fatal(err)
	}
}

func benchmark(o options, page string, renderOnly bool) error {
	// A page that cannot take the figures is refused before they are measured.
	if _, err := withPart(page, ""); err != nil {
		return err
	}
	saved := beside(page, ".json")
	if !renderOnly {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		measured, err := measure(ctx, o)
		if err != nil {
			return err
		}
		if err := measured.save(saved); err != nil {
			return err
		}
	}
	r, err := loadResults(saved)
	if err != nil {
		return err
	}
	fmt.Print(r.report())
	if err := r.publish(page); err != nil {
		return err
	}
	log.Printf("wrote %s from %s", page, saved)
	if r.Failure != "" || slices.ContainsFunc(r.Jobs, func(j jobResult) bool { return j.of(ours).Failure+j.of(oursUnpiped).Failure != "" }) {
		return errors.New("framepipe failed a job")
	}
	return nil
}
