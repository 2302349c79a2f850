package output

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestAPipeIsNotReplaced(t *testing.T) {
	enter(t)
	pipes := []string{"0.rgb", "3.live", "latest", "x.npy", "x.tar"}
	for _, name := range pipes {
		fixtures.Check(t, syscall.Mkfifo(name, 0o666))
	}
	const refusal = `: it is a pipe, which a file must not replace; standard output is written as "-"`
	for _, location := range []string{"{n}.rgb", "latest update=true", "x.npy", "x.tar"} {
		var failed error
		line, job := "NOISE ! colorconv ! framesink name=sink location="+location, output.Job{Failed: func(err error) { failed = err }}
		if got := play(t, line, job); !strings.HasSuffix(got, refusal) || !errors.Is(failed, syscall.EINVAL) {
			t.Errorf("%s: %q, and failed with %v", location, got, failed)
		}
		if got := play(t, line, dryRun(output.Job{})); !strings.HasSuffix(got, refusal) {
			t.Errorf("a dry run of %s: %q", location, got)
		}
	}
	const live = "videotestsrc is-live=true num-buffers=5 ! video/x-raw,format=RGB ! framesink update=true location="
	if got := play(t, live+"latest"); !strings.Contains(got, "cannot write latest"+refusal) {
		t.Error(got)
	}
	// Once live output is under way, the frame is dropped like any that cannot be written.
	succeed(t, live+"{n}.live")
	for _, name := range pipes {
		if info, err := os.Lstat(name); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
			t.Errorf("%s is no longer a pipe: %v", name, err)
		}
	}
}
