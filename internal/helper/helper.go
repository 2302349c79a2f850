// Package helper is the process that decodes for the Python package, since Go does not survive a fork.
//
// It serves one request at a time, so that a crash or a hang is one video's. Python starts as many as it needs, and talks to
// each over sockets that the two inherit and nobody else can reach. Frames are converted straight into shared memory.
package helper

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/property"
)

// Command is the hidden command of the pipeline program that calls Main.
const Command = "python-helper"

const (
	// maxOpenVideos bounds the memory and the files of videos that Python holds but does not read.
	maxOpenVideos = 16
	// progressPeriod is how often Python hears of a long request, and how soon the helper notices that Python is gone.
	progressPeriod = 200 * time.Millisecond
)

type server struct {
	catalog []property.Element
	python  *connection
	memory  *memory
	// activity grows while a request makes progress.
	activity atomic.Int64
	busy     atomic.Bool

	// serving is held for each request, and to close a video.
	serving sync.Mutex
	// videos has the one that was used longest ago first.
	videos []*video

	// Only a run of a config needs GStreamer's elements.
	registerElements func() error
	run              atomic.Pointer[configRun]
}

// mistake is an error in a request's properties.
type mistake struct{ error }

var errNotOpen = errors.New("the video is not open")

var actions = map[string]func(*server, context.Context, request, *reply) error{
	"open":   (*server).open,
	"list":   (*server).list,
	"info":   onVideo((*video).info),
	"count":  onVideo((*video).count),
	"read":   onVideo((*video).read),
	"select": onVideo((*video).selectAll),
	"next":   onVideo((*video).next),

	"run":     (*server).startRun,
	"receive": (*server).receive,
}

// Main serves Python until it closes the sockets or ends. The arguments are its protocol, and the descriptors for requests and notes.
func Main(protocol, requestsFD, notesFD string, catalog []property.Element, registerElements func() error) error {
	if protocol != Protocol {
		return errors.New("this program is of another version of framepipe than the Python package")
	}
	go func() { _ = libav.Load() }() // A failure is reported for each video.
	requests, err := inherited(requestsFD)
	notes, err2 := inherited(notesFD)
	if err = cmp.Or(err, err2); err != nil {
		return fmt.Errorf("only the Python package starts a %s: %w", Command, err)
	}
	s := &server{catalog: catalog, python: &connection{UnixConn: requests}, memory: newMemory()}
	s.registerElements = registerElements
	defer s.stopRun()
	// The process ends with the first of these, even if a decoder is stuck.
	ended := make(chan error, 3)
	go func() { ended <- s.serve() }()
	go func() { ended <- s.takeNotes(notes) }()
	go func() { ended <- s.reportProgress(os.Getppid()) }()
	return <-ended
}

func inherited(descriptor string) (*net.UnixConn, error) {
	number, _ := strconv.Atoi(descriptor)
	file := os.NewFile(uintptr(number), "Python's socket")
	defer func() { _ = file.Close() }()
	socket, err := net.FileConn(file)
	local, _ := socket.(*net.UnixConn)
	return local, err
}

func (s *server) serve() error {
	for {
		r, err := s.python.receive()
		if err != nil {
			return err
		}
		answer := s.answer(r)
		var file *os.File
		answer.Segments, file = s.memory.announce(answer.Array)
		if err := s.python.send(answer, file); err != nil {
			return err
		} else if err := backend.Poisoned(); err != nil && answer.Error != "" {
			return err // Python starts another helper, which can use the GPU.
		}
	}
}

func (s *server) answer(r request) (answer reply) {
	s.serving.Lock()
	defer s.serving.Unlock()
	s.busy.Store(true)
	defer s.busy.Store(false)
	if err := actions[r.Action](s, context.Background(), r, &answer); err != nil {
		_, isMistake := errors.AsType[mistake](err)
		return reply{Error: err.Error(), Mistake: isMistake, NotOpen: errors.Is(err, errNotOpen), Warnings: answer.Warnings, Source: answer.Source}
	}
	return answer
}

func (s *server) takeNotes(socket *net.UnixConn) error {
	for {
		var n note
		if err := binary.Read(socket, binary.LittleEndian, &n); err != nil {
			return err
		} else if n.Kind == reuseBlock {
			s.memory.giveBack(n.Number)
			continue
		}
		go func() {
			s.serving.Lock()
			v := s.take(n.Number)
			s.serving.Unlock()
			if v != nil {
				v.close()
			}
		}()
	}
}

// reportProgress returns when the parent is gone. The sockets do not show that while a process that it forked in C holds them.
func (s *server) reportProgress(parent int) error {
	for reported := s.activity.Load(); os.Getppid() == parent; time.Sleep(progressPeriod) {
		if now := s.activity.Load(); now != reported && s.busy.Load() {
			reported = now
			go func() { _ = s.python.send(reply{Working: true}, nil) }()
		}
	}
	return nil
}

func (s *server) open(ctx context.Context, r request, answer *reply) error {
	answer.Source = address.Redact(string(r.Location))
	v, err := openVideo(ctx, s, r)
	if err != nil {
		return err
	}
	answer.Version = fmt.Sprintf("%x", sha256.Sum256([]byte(v.source.Version())))
	if s.videos = append(s.videos, v); len(s.videos) > maxOpenVideos {
		s.take(s.videos[0].number).close()
	}
	return nil
}

// take removes a video from the list, and returns nil if it is not there.
func (s *server) take(number int64) (v *video) {
	if i := slices.IndexFunc(s.videos, func(v *video) bool { return v.number == number }); i >= 0 {
		v = s.videos[i]
		s.videos = slices.Delete(s.videos, i, i+1)
	}
	return v
}

func onVideo(action func(*video, context.Context, request, *reply) error) func(*server, context.Context, request, *reply) error {
	return func(s *server, ctx context.Context, r request, answer *reply) error {
		v := s.take(r.Video)
		if v == nil {
			return errNotOpen
		}
		s.videos = append(s.videos, v)
		err := action(v, ctx, r, answer)
		answer.Warnings = v.takeWarnings()
		return v.plain(err)
	}
}
