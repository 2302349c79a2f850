package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"
)

// readPipes takes an equal share of the frames, as RGB, from each command. It saves the samples once the clock has stopped.
func readPipes(ctx context.Context, commands []command, v *video, frames []int, out string) (t trial, err error) {
	buffers, kept := make([][]byte, len(frames)), samples(frames)
	share := len(frames) / len(commands)
	// The pages are touched now, so that faults are not on the clock.
	fresh := func() []byte { return slices.Repeat([]byte{1}, 3*v.Width*v.Height) }
	var spare []byte
	for i, frame := range frames {
		if i%share == 0 {
			spare = fresh()
		}
		buffers[i] = spare
		if slices.Contains(kept, frame) {
			buffers[i] = fresh()
		}
	}
	cpu := make([]float64, len(commands))
	began := time.Now()
	if err := onAllCores(len(commands), func(i int) (err error) {
		cpu[i], err = readPipe(ctx, commands[i], buffers[i*share:(i+1)*share])
		return err
	}); err != nil {
		return t, err
	}
	t.Seconds, t.Frames = time.Since(began).Seconds(), share*len(commands)
	for _, seconds := range cpu {
		t.CPUSeconds += seconds
	}
	for _, frame := range kept {
		err = errors.Join(err, os.WriteFile(rgbPath(out, frame), buffers[slices.Index(frames, frame)], 0o666))
	}
	return t, err
}

// readPipe reads as a plain program would, from a blocking pipe of the default size. The output must fill the buffers exactly.
func readPipe(ctx context.Context, c command, buffers [][]byte) (cpuSeconds float64, err error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		return 0, err
	}
	reader, writer := os.NewFile(uintptr(ends[0]), "pipe"), os.NewFile(uintptr(ends[1]), "pipe")
	defer func() { _ = reader.Close() }()
	p, err := start(ctx, c, writer)
	_ = writer.Close()
	if err != nil {
		return 0, err
	}
	filled := 0
	for _, buffer := range buffers {
		if _, err := io.ReadFull(reader, buffer); err == nil {
			filled++
		}
	}
	extra, err := io.Copy(io.Discard, reader)
	if err := errors.Join(err, p.wait()); err != nil {
		return 0, err
	}
	if filled < len(buffers) || extra > 0 {
		return 0, fmt.Errorf("it gave %d frames of %d, and %d bytes more", filled, len(buffers), extra)
	}
	return p.cpuSeconds(), nil
}
