// Command shots builds films with known shot boundaries from real footage, and scores frameselect and ffmpeg's
// scdet on them. The tuning films and the test films share no footage. Tune on the first alone.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// styles has a film each. Its place in the list is the film's seed.
var styles = []style{
	{"plain-1", 25, 1, 0},
	{"plain-2", 25, 1, 0},
	{"letterboxed", 25, 1, 22},
	{"repeated-frames", 30, 2, 0},
	{"50-fps", 50, 1, 0},
	{"5-fps", 5, 1, 0},
}

const filmSeconds = 90

type film struct {
	path  string
	truth []boundary
	scdet scdetScores
}

func main() {
	log.SetFlags(0)
	footage := flag.String("footage", "../shared/videos", "the folder of footage")
	folder := flag.String("films", "build/bench-shots", "where the films are kept")
	set := flag.String("set", "test", "the films to score: tuning or test")
	program := flag.String("pipeline", "bin/pipeline", "the runner")
	flag.Parse()
	if err := run(*program, *footage, *folder, *set); err != nil {
		log.Fatal(err)
	}
}

func run(program, footage, folder, set string) error {
	scored, err := films(footage, folder, set)
	if err != nil {
		return err
	}
	tuning, err := films(footage, folder, "tuning")
	if err != nil {
		return err
	}
	threshold := bestThreshold(tuning)
	fmt.Printf("The %s films. scdet's threshold is %g, its best on the tuning films.\n\n", set, threshold)
	fmt.Printf("| Film | Tool | %s | wrong | F1 |\n%s|\n", strings.Join(kinds, " | "), strings.Repeat("|---", len(kinds)+4))
	report := func(film, tool string, total *score, truth []boundary, starts []int) {
		s := newScore()
		s.add(truth, starts)
		total.add(truth, starts)
		fmt.Printf("| %s | %s | %s |\n", film, tool, s)
	}
	ours, theirs := newScore(), newScore()
	for i, f := range scored {
		starts, err := framepipe(program, f.path)
		if err != nil {
			return err
		}
		report(styles[i].name, "framepipe", ours, f.truth, starts)
		report(styles[i].name, "scdet", theirs, f.truth, f.scdet.starts(threshold))
	}
	fmt.Printf("| all | framepipe | %s |\n| all | scdet | %s |\n", ours, theirs)
	return nil
}

// films returns a set's films, and builds those that the folder lacks.
func films(footage, folder, set string) ([]film, error) {
	if takes[set] == nil {
		return nil, fmt.Errorf("the set is tuning or test, not %q", set)
	} else if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	var clips []clip
	var all []film
	for seed, style := range styles {
		f := film{path: filepath.Join(folder, set+"-"+style.name+".mp4")}
		if _, err := os.Stat(f.path + ".json"); err != nil {
			for _, take := range takes[set][len(clips):] {
				clip, err := take.decode(footage)
				if err != nil {
					return nil, err
				}
				clips = append(clips, clip)
			}
			d := director{rand.New(rand.NewPCG(uint64(seed), uint64(len(set))))}
			if err := style.write(f.path, d.script(clips, filmSeconds)); err != nil {
				return nil, err
			}
		}
		text, err := os.ReadFile(f.path + ".json")
		if err == nil {
			err = json.Unmarshal(text, &f.truth)
		}
		if err == nil {
			f.scdet, err = scdet(f.path)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, f)
	}
	return all, nil
}

// output runs a program, and returns what it writes to standard output.
func output(program string, args ...string) ([]byte, error) {
	command := exec.Command(program, args...)
	var messages strings.Builder
	command.Stderr = &messages
	text, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, &messages)
	}
	return text, nil
}
