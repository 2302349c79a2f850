//go:build cuda

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/stages"
)

// childCommand is the first argument with which the program runs itself:
//
//	child self-test STAGE
//	child decode|encode FILE THREADS FOLDER
//
// The second form works until it is killed, and keeps a tally in the folder.
const childCommand = "child"

// statusMissing is the exit status for a stage that the host lacks, as opposed to one that is faulty.
const statusMissing = 3

func self(arguments ...string) command {
	path, _ := os.Executable()
	return program(append([]string{path, childCommand}, arguments...)...)
}

func child(arguments []string) (status int) {
	if arguments[0] == "self-test" {
		return selfTest(stages.Stage(arguments[1]))
	}
	threads, _ := strconv.Atoi(arguments[2])
	log.Print(keepWorking(arguments[0], arguments[1], threads, arguments[3]))
	return 1
}

func selfTest(stage stages.Stage) (status int) {
	err := stage.Check()
	if err == nil {
		return 0
	}
	log.Print(err)
	if errors.Is(err, backend.ErrSelfTest) {
		return 1
	}
	return statusMissing
}

func keepWorking(kind, path string, threads int, folder string) (err error) {
	var frames atomic.Int64
	work := func() error {
		return decodeFile(path, backend.GPU, func(*frame.Picture) error { frames.Add(1); return nil })
	}
	if kind == "encode" {
		if work, err = encoding(path, &frames); err != nil {
			return err
		}
	}
	tally, err := os.CreateTemp(folder, "*"+tallyExtension)
	if err != nil {
		return err
	}
	failure := make(chan error)
	for range threads {
		go func() {
			var err error
			for err == nil {
				err = work()
			}
			failure <- err
		}()
	}
	for tick := time.Tick(20 * time.Millisecond); err == nil; {
		select {
		case err = <-failure:
		case <-tick:
			_, err = fmt.Fprintln(tally, time.Now().UnixNano(), frames.Swap(0))
		}
	}
	return err
}

// decodeFile lends each frame to use.
func decodeFile(path string, choice backend.Choice, use func(*frame.Picture) error) error {
	_, err := stages.Decode(context.Background(), path, stages.On(choice), stages.Options{}, func(f sample.Frame) error { return use(f.Picture) })
	return err
}

// encoding returns the work of encoding a JPEG file's picture again, from GPU memory.
func encoding(path string, frames *atomic.Int64) (work func() error, err error) {
	device, err := cuda.Open(0)
	if err != nil {
		return nil, err
	}
	var picture *frame.Picture
	err = decodeFile(path, backend.CPU, func(decoded *frame.Picture) (err error) {
		picture, err = device.Resident(decoded)
		return err
	})
	stage := stages.On(encoderChoice(backend.Tuned))
	return func() error { return jpeg.Encode(stage, picture, 90, func([]byte) { frames.Add(1) }) }, err
}

// encoderChoice insists on the GPU, unless the tuning has a size that only auto heeds.
func encoderChoice(t backend.Tuning) backend.Choice {
	if t.CPUJPEGBelow > 0 {
		return backend.Auto
	}
	return backend.GPU
}
