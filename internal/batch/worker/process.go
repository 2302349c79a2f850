package worker

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/elements/sink"
)

// Launch starts a worker, which shares the memory of a file.
type Launch func(frames *os.File) (*Link, error)

// Link leads to a worker.
type Link struct {
	io.ReadWriteCloser
	// stop ends the worker, waits for that, and says how it ended if it did so first.
	stop func() string
}

// Command is the program's hidden command that calls Main.
const Command = "worker"

// ownFiles is how many descriptors a worker process gets for itself: the connection, the frames and its last words.
const ownFiles = 3

// passedOn are the descriptors from 3 up to the first that a worker can have for itself. Those
// that the user has opened for the program keep their numbers, as in /dev/fd/3.
var passedOn = sync.OnceValue(func() (files []*os.File) {
	for fd, free := uintptr(3), 0; free < ownFiles; fd++ {
		if flags, err := unix.FcntlInt(fd, unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			files, free = append(files, os.NewFile(fd, "inherited")), 0
		} else {
			files, free = append(files, nil), free+1
		}
	}
	return files[:len(files)-ownFiles]
})

// Main is the worker process. The runner stops it, so it takes no notice of the signals
// that a terminal or a scheduler sends to both.
func Main(firstFD string, registerElements func() error) error {
	connectionFD, _ := strconv.Atoi(firstFD)
	framesFD, lastWordsFD := connectionFD+1, connectionFD+2
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	if _, err := unix.GetsockoptInt(connectionFD, unix.SOL_SOCKET, unix.SO_TYPE); err != nil {
		return fmt.Errorf("only 'pipeline run' starts a %s", Command)
	}
	for _, fd := range []int{connectionFD, framesFD, lastWordsFD} {
		unix.CloseOnExec(fd)
	}
	if err := cmp.Or(debug.SetCrashOutput(os.NewFile(uintptr(lastWordsFD), "last words"), debug.CrashOptions{}), registerElements()); err != nil {
		return err
	}
	s := newServer(os.NewFile(uintptr(framesFD), "frames"))
	s.replaceable = true
	s.serve(os.NewFile(uintptr(connectionFD), "runner"))
	return nil
}

func newMemoryFile(name string) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	return os.NewFile(uintptr(fd), name), err
}

// Process is the Launch of this program again, with Command.
func Process(frames *os.File) (*Link, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), "worker"), os.NewFile(uintptr(ends[1]), "runner")
	defer func() { _ = theirs.Close() }()
	lastWords, err := newMemoryFile("last words")
	// The path leads to the running program also after an upgrade has replaced its file.
	command := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{os.Args[0], Command, strconv.Itoa(3 + len(passedOn()))},
		Env:   append([]string{"GOTRACEBACK=none"}, os.Environ()...),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: slices.Concat(passedOn(), []*os.File{theirs, frames, lastWords}),
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	}
	var ended <-chan error
	if err == nil {
		ended, err = start(command)
	}
	if err != nil {
		_, _ = ours.Close(), lastWords.Close()
		return nil, err
	}
	return &Link{ours, func() string {
		defer func() { _ = lastWords.Close() }()
		_ = command.Process.Kill()
		status := <-ended
		words := make([]byte, 200)
		length, _ := lastWords.ReadAt(words, 0)
		first, _, _ := strings.Cut(strings.TrimSpace(string(words[:length])), "\n")
		return cmp.Or(first, fmt.Sprint(status))
	}}, nil
}

// slackenTimers lets this thread's sleeps end a millisecond late, and those of a process that it starts.
// After each long call into C, Go's monitor thread wakes every 20 µs for a while, which takes up to a tenth
// of two cores. It starts before any code of ours, so it can only inherit its slack. With a GPU it has to
// stay prompt, as it passes on the turns of goroutines that wait in the driver.
func slackenTimers() {
	if unix.Access("/dev/nvidiactl", unix.F_OK) != nil {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0, 0, 0)
	}
}

// start keeps a thread for the command, which the kernel kills when that thread is gone.
func start(command *exec.Cmd) (<-chan error, error) {
	started, ended := make(chan error), make(chan error, 1)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with its slack
		slackenTimers()
		err := command.Start()
		if started <- err; err == nil {
			ended <- command.Wait()
		}
	}()
	return ended, <-started
}

// InProcess is the Launch for a program that has registered the elements, and has no Command.
// It protects from no crash or hang.
func InProcess(frames *os.File) (*Link, error) { return Receiving(nil)(frames) }

// Receiving is InProcess with a receiver, if not nil, in place of standard output.
func Receiving(receiver sink.Receiver) Launch {
	return func(frames *os.File) (*Link, error) {
		ours, theirs := net.Pipe()
		s, served := newServer(frames), make(chan struct{})
		s.receiver = receiver
		go func() {
			defer close(served)
			s.serve(theirs).Wait()
		}()
		return &Link{ours, func() string {
			<-served
			return "stopped"
		}}, nil
	}
}
