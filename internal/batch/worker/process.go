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
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/output"
)

// Launch starts a worker. Both sides map the file, to pass frames for standard output.
type Launch func(frames *os.File) (*Link, error)

// Link is the connection to a worker.
type Link struct {
	io.ReadWriteCloser
	// stop ends the worker, waits for that, and describes how it exited.
	stop func() string
}

// Command is the program's hidden command that calls Main.
const Command = "worker"

// ownFiles is how many descriptors a worker process gets for itself: the connection, the frames and its crash output.
const ownFiles = 3

// inheritedFiles returns the descriptors from 3 up to the first free run that fits a worker's own. Descriptors
// that the user has opened for the program must keep their numbers, as in /dev/fd/3.
func inheritedFiles() (files []*os.File) {
	for fd, free := uintptr(3), 0; free < ownFiles; fd++ {
		if flags, err := unix.FcntlInt(fd, unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			files, free = append(files, os.NewFile(fd, "inherited")), 0
		} else {
			files, free = append(files, nil), free+1
		}
	}
	return files[:len(files)-ownFiles]
}

// Main is the worker process. The runner stops it, so it ignores the signals
// that a terminal or a scheduler sends to both.
func Main(firstFD string, registerElements func() error) error {
	go func() { _ = libav.Load() }() // A failure is reported for each file.
	connectionFD, _ := strconv.Atoi(firstFD)
	framesFD, crashOutputFD := connectionFD+1, connectionFD+2
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	if _, err := unix.GetsockoptInt(connectionFD, unix.SOL_SOCKET, unix.SO_TYPE); err != nil {
		return fmt.Errorf("only 'pipeline run' starts a %s", Command)
	}
	for _, fd := range []int{connectionFD, framesFD, crashOutputFD} {
		unix.CloseOnExec(fd)
	}
	if err := cmp.Or(debug.SetCrashOutput(os.NewFile(uintptr(crashOutputFD), "crash output"), debug.CrashOptions{}), registerElements()); err != nil {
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

// Process returns the Launch that starts this program again, with Command. It must be called once, before
// GStreamer is used, whose sockets would pass for the user's descriptors. When one of those was closed, a worker
// would get whatever took its number, and could keep os/exec waiting forever by holding its pipe.
// Any flags go to the command.
func Process(flags ...string) Launch {
	inherited := inheritedFiles()
	return func(frames *os.File) (*Link, error) { return startProcess(inherited, frames, flags) }
}

func startProcess(inherited []*os.File, frames *os.File, flags []string) (*Link, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), "worker"), os.NewFile(uintptr(ends[1]), "runner")
	defer func() { _ = theirs.Close() }()
	crashOutput, err := newMemoryFile("crash output")
	// This path leads to the running program even after an upgrade has replaced its file.
	command := &exec.Cmd{
		Path: "/proc/self/exe", Args: append([]string{os.Args[0], Command, strconv.Itoa(3 + len(inherited))}, flags...),
		Env:   append([]string{"GOTRACEBACK=none"}, os.Environ()...),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: slices.Concat(inherited, []*os.File{theirs, frames, crashOutput}),
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	}
	var ended <-chan error
	if err == nil {
		ended, err = start(command)
	}
	if err != nil {
		_, _ = ours.Close(), crashOutput.Close()
		return nil, err
	}
	return &Link{ours, func() string {
		defer func() { _ = crashOutput.Close() }()
		_ = command.Process.Kill()
		status := <-ended
		text := make([]byte, 200)
		length, _ := crashOutput.ReadAt(text, 0)
		first, _, _ := strings.Cut(strings.TrimSpace(string(text[:length])), "\n")
		return cmp.Or(first, fmt.Sprint(status))
	}}, nil
}

// slackenTimers lets the sleeps of this thread, and of any process that it starts, end a millisecond late.
// After each long C call, Go's sysmon thread wakes every 20 µs for a while, which takes up to a tenth of two
// cores. It starts before any of our code, so it can only inherit the slack. With a GPU it must stay
// prompt, because it reschedules around goroutines that block in the driver.
func slackenTimers() {
	if unix.Access("/dev/nvidiactl", unix.F_OK) != nil {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0, 0, 0)
	}
}

// start keeps an OS thread for the command, because Pdeathsig fires when the starting thread exits.
func start(command *exec.Cmd) (<-chan error, error) {
	started, ended := make(chan error), make(chan error, 1)
	go func() {
		runtime.LockOSThread() // It is never unlocked, so no other goroutine gets its timer slack.
		slackenTimers()
		err := command.Start()
		started <- err
		if err == nil {
			ended <- command.Wait()
		}
	}()
	return ended, <-started
}

// InProcess returns the Launch for a program that has registered the elements, and has no Command. It gives
// no protection from a crash or a hang. A receiver, if not nil, takes the place of standard output.
func InProcess(receiver output.Receiver) Launch {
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

// Cost is what a process has used of the machine.
type Cost struct {
	// StartUp is the part of CPU that was spent before its first job.
	CPU, StartUp time.Duration
	// PeakBytes is the most memory that it has had resident. FileBytes of that are the
	// program and its libraries, which the runner and the worker share.
	PeakBytes, FileBytes int64
}

// OwnCPU returns the CPU time of all threads that this process has had.
func OwnCPU() time.Duration {
	var spent unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &spent)
	return time.Duration(spent.Nano())
}

// OwnCost returns the cost of this process, with no StartUp.
func OwnCost() Cost {
	cost := Cost{CPU: OwnCPU()}
	// The peak that getrusage gives may be the parent's, from before the exec.
	if self, err := procfs.Self(); err == nil {
		memory, _ := self.NewStatus()
		cost.PeakBytes, cost.FileBytes = int64(memory.VmHWM), int64(memory.RssFile)
	}
	return cost
}

// plus adds the cost of a process that ran later.
func (c Cost) plus(later Cost) Cost {
	return Cost{c.CPU + later.CPU, c.StartUp + later.StartUp, max(c.PeakBytes, later.PeakBytes), max(c.FileBytes, later.FileBytes)}
}
