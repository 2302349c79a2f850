package output

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// notingJob is a job that notes every call.
type notingJob struct {
	output.Job
	notes []string
}

func newNotingJob(t *testing.T) *notingJob {
	d := &notingJob{}
	d.Job = output.Job{
		Labels: row, Scratch: t.TempDir(), Stdout: d,
		Claim: func(path string, use output.Use) error {
			shared := use != output.Once
			d.notes = append(d.notes, map[bool]string{false: "claim ", true: "share "}[shared]+path)
			return nil
		},
		Wrote: func(e output.Entry) {
			d.notes = append(d.notes, strings.TrimSpace(fmt.Sprintf("%d %s %d %s", e.Frame, e.Path, e.Row, e.Member)))
		},
		Spooled: func(s output.Spool) { d.notes = append(d.notes, fmt.Sprint("spooled ", len(s.Ends))) },
	}
	return d
}

func (d *notingJob) Write(data []byte) (int, error) {
	d.notes = append(d.notes, fmt.Sprint("out ", bytes.Index(pixels, data), "+", len(data)))
	return len(data), nil
}

func TestAJobHearsOfEveryFileAndADryRunOfNone(t *testing.T) {
	for _, c := range []struct{ source, properties, notes, files string }{
		{"", "location={n}.rgb start-number=1 sidecars=txt=caption", "claim 1.rgb, claim 1.txt, 1 1.rgb -1, claim 2.rgb, claim 2.txt, 5 2.rgb -1", "1.rgb 1.txt 2.rgb 2.txt"},
		{"", "location=v1.0/{time} sidecars=txt=caption", "claim v1.0/0.100, claim v1.0/0.100.txt, 1 v1.0/0.100 -1, claim v1.0/0.500, claim v1.0/0.500.txt, 5 v1.0/0.500 -1",
			"v1.0/0.100 v1.0/0.100.txt v1.0/0.500 v1.0/0.500.txt"},
		{"", "location=last update=true", "share last, 1 last -1, share last, 5 last -1", "last"},
		{"", "location={name}.NPY sidecars=txt=caption", "claim noise.NPY, claim noise.txt, 1 noise.NPY 0, 5 noise.NPY 1", "noise.NPY noise.txt"},
		{"clip-length=2", "location=x.npy", "claim x.npy, 1 x.npy 0, 2 x.npy 0, 5 x.npy 1, 6 x.npy 1", "x.npy"},
		{"", "location=x.tar shard-size=1B sample=input", "claim x.tar, 1 x.tar -1 noise_000000.000000.npy, 5 x.tar -1 noise_000000.000001.npy", "x.tar"},
		{"", "location={name}{shard}.tar shard-size=1B", "claim noise0.tar, 1 noise0.tar -1 noise_000000.npy, claim noise1.tar, 5 noise1.tar -1 noise_000001.npy", "noise0.tar noise1.tar"},
		{"", "location={shard}.tar", "1  -1 noise_000000.npy, 5  -1 noise_000001.npy, spooled 2", ""},
		{"", "location=-", "out 1683+1683, 1 - -1, out 8415+1683, 5 - -1", ""},
	} {
		t.Run(c.properties, func(t *testing.T) {
			enter(t)
			line, d := "NOISE frames=1,5 "+c.source+" ! colorconv ! framesink name=sink "+c.properties, newNotingJob(t)
			succeed(t, line, dryRun(output.Job{}))
			succeed(t, line, dryRun(d.Job))
			if here, _ := os.ReadDir("."); len(here) > 0 || d.notes != nil || fixtures.Files(t, d.Scratch) != nil {
				t.Fatalf("a dry run made %v, and said %q", here, d.notes)
			}
			succeed(t, line, d.Job)
			if strings.Join(d.notes, ", ") != c.notes {
				t.Errorf("%q, want %q", strings.Join(d.notes, ", "), c.notes)
			}
			expectFiles(t, strings.Fields(c.files)...)
			for _, file := range written(t) {
				if strings.HasSuffix(file, ".txt") && string(fixtures.Read(t, file)) != row[0].Text {
					t.Errorf("%s holds %q", file, fixtures.Read(t, file))
				}
			}
		})
	}
}

func TestAJobTellsFailuresToWriteFromOthers(t *testing.T) {
	enter(t)
	fixtures.Write(t, nil, "file")
	fixtures.Write(t, nil, "folder.npy", "file")
	fixtures.Write(t, nil, "folder.tar", "file")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	fixtures.Check(t, err)
	defer func() { _ = full.Close() }()
	for _, c := range []struct {
		properties, want string
		cause            error
	}{
		{"location=file/{n}", "cannot write file/0: not a directory", syscall.ENOTDIR},
		{"location=folder.npy", "cannot write folder.npy: is a directory", syscall.EISDIR},
		{"location=folder.tar", "cannot write folder.tar: is a directory", syscall.EISDIR},
		{"location={shard}.tar", "cannot write missing: no such file or directory", syscall.ENOENT},
		{"location=-", "cannot write standard output: no space left on device", syscall.ENOSPC},
		{"location=taken.npy", "it is taken", nil},
		{"location=x.tar sidecars=txt=title", `the .txt sidecar needs the column "title", but the input has only Caption, label`, nil},
		{"location=x.tar sidecars=npy=label", "a sidecar cannot end in .npy, as the frames do; give it another extension", nil},
	} {
		var failed error
		job := output.Job{Labels: row, Scratch: "missing", Stdout: full, Spooled: func(output.Spool) {}, Failed: func(err error) { failed = err }}
		job.Claim = func(path string, _ output.Use) error {
			return map[string]error{"taken.npy": errors.New("it is taken")}[path]
		}
		if got := play(t, "NOISE ! colorconv ! framesink name=sink "+c.properties, job); got != c.want || !errors.Is(failed, c.cause) {
			t.Errorf("%s: %q, and failed with %v", c.properties, got, failed)
		}
		if !slices.Equal(written(t), []string{"file", "folder.npy/file", "folder.tar/file"}) {
			t.Fatalf("%s leaves %q", c.properties, written(t))
		}
	}
}

func TestAFailedInputLeavesNoSpool(t *testing.T) {
	enter(t)
	d := newNotingJob(t)
	if play(t, "NOISE ! colorconv ! identity error-after=3 ! framesink name=sink location={shard}.tar", d.Job) == "" || len(d.notes) != 2 || fixtures.Files(t, d.Scratch) != nil {
		t.Errorf("%q, and %q", d.notes, fixtures.Files(t, d.Scratch))
	}
}
