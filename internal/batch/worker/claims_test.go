package worker

import (
	"encoding/gob"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/journal"
	"github.com/framepipe/framepipe/internal/storage"
)

// claimRig is a worker whose jobs claim paths without a pipeline. It answers in place of the runner.
type claimRig struct {
	*testing.T
	*server
	folder  string
	refusal string
	asked   []string
	lastID  int64
	results chan *Result
}

func newClaimRig(t *testing.T) *claimRig {
	r := &claimRig{T: t, server: newServer(nil), folder: t.TempDir(), results: make(chan *Result, 1)}
	ours, theirs := net.Pipe()
	t.Cleanup(func() { _ = ours.Close() })
	r.out = gob.NewEncoder(theirs)
	go func() {
		for decoder := gob.NewDecoder(ours); ; {
			var got report
			if decoder.Decode(&got) != nil {
				return
			} else if got.Result != nil {
				r.results <- got.Result
				continue
			}
			r.asked = append(r.asked, got.Claim)
			r.control(request{ID: got.ID, Answer: &answer{Refusal: r.refusal, Exists: true}})
		}
	}()
	return r
}

func (r *claimRig) job(replaces bool) *runningJob {
	r.lastID++
	return r.newJob(r.Context(), r.lastID, &Job{Key: records.Key{Pipeline: "p", Name: "a"}, Output: r.folder, Scratch: r.TempDir(), Mark: "m-", Replaces: replaces})
}

func (r *claimRig) path(name string) string { return filepath.Join(r.folder, name) }

func (r *claimRig) write(name, content string) {
	if err := os.WriteFile(r.path(name), []byte(content), 0o666); err != nil {
		r.Fatal(err)
	}
}

func (r *claimRig) mustClaim(j *runningJob, name string, use output.Use) {
	r.Helper()
	if err := j.claim(r.path(name), use); err != nil {
		r.Fatal(err)
	}
}

// finish returns a job's result and its files.
func (r *claimRig) finish(j *runningJob, err error) (*Result, []string) {
	j.finish(err)
	result := <-r.results
	return result, slices.Collect(records.Expand(result.Files))
}

func TestAPathIsClaimedUntilItsJobIsReleased(t *testing.T) {
	r := newClaimRig(t)
	first, second := r.job(false), r.job(false)
	r.mustClaim(first, "1.jpg", output.Once)
	isRefused := func(j *runningJob) bool { return j.claim(r.path("1.jpg"), output.Once) != nil }
	if !isRefused(first) || !isRefused(second) {
		t.Error("a path was claimed twice")
	}
	r.finish(first, nil)
	if !isRefused(second) {
		t.Error("a path was free before the records had it")
	}
	r.control(request{ID: first.id, Release: true})
	if isRefused(second) || r.asked != nil {
		t.Errorf("a released path is refused, or the runner was asked about free paths: %v", r.asked)
	}
}

func TestFilesAreStagedOnceOneIsInTheWay(t *testing.T) {
	r := newClaimRig(t)
	r.write("2.jpg", "old")
	j := r.job(false)
	for _, name := range []string{"1.jpg", "2.jpg", "3.jpg"} {
		r.mustClaim(j, name, output.Once)
		if staged := j.target(r.path(name)) != r.path(name); staged != (name != "1.jpg") {
			t.Errorf("%s is staged: %v", name, staged)
		}
	}
	log, _ := os.ReadFile(journal.WriteLogPath(j.Scratch, j.Mark))
	if want := "p|a|m-|0:1.jpg|used:2.jpg|0:3.jpg|"; strings.ReplaceAll(string(log), "\x00", "|") != want || !slices.Equal(r.asked, []string{"2.jpg"}) {
		t.Errorf("the log is %q, and the runner was asked about %v", log, r.asked)
	}
	redo := r.job(true)
	r.mustClaim(redo, "4.jpg", output.Once)
	if redo.target(r.path("4.jpg")) != storage.Staged(r.path("4.jpg"), "m-") {
		t.Error("a job that replaces output writes in place")
	}
}

func TestARefusedPathStaysFree(t *testing.T) {
	r := newClaimRig(t)
	r.write("1.jpg", "the user's own")
	r.refusal = "it is in the way"
	for range 2 {
		j := r.job(false)
		err := j.claim(r.path("1.jpg"), output.Once)
		if _, files := r.finish(j, err); fmt.Sprint(err) != r.refusal || files != nil {
			t.Errorf("%v, with the files %v", err, files)
		}
	}
}

func TestUpdatedPathsAreRecordedOnceAndSharedOnesNever(t *testing.T) {
	r := newClaimRig(t)
	j := r.job(false)
	for range 2 {
		r.mustClaim(j, "a.jpg", output.Updated)
		r.mustClaim(j, "latest.jpg", output.Shared)
		r.write("a.jpg", "frame")
	}
	if result, files := r.finish(j, nil); !slices.Equal(files, []string{"a.jpg"}) || result.Staged || r.asked != nil {
		t.Errorf("%+v, after questions about %v", result, r.asked)
	}
}

func TestAFailedJobListsOnlyTheFilesThatItFinished(t *testing.T) {
	r := newClaimRig(t)
	j := r.job(false)
	r.mustClaim(j, "1.jpg", output.Once)
	r.mustClaim(j, "2.jpg", output.Once)
	if _, err := j.claimForStockSink(r.path("a.mkv")); err != nil {
		t.Fatal(err)
	}
	r.write("1.jpg", "frame")
	r.write("a.mkv", "")
	result, files := r.finish(j, &pipeline.Failure{Element: "source", Text: "damaged"})
	if _, err := os.Stat(r.path("a.mkv")); err == nil || !slices.Equal(files, []string{"1.jpg"}) || !result.Unfinished["2.jpg"] || result.Culprit != "source" {
		t.Errorf("%+v, and for the empty file %v", result, err)
	}
}

func TestOnlyAWriteErrorThatEveryInputWouldMeetStopsTheBatch(t *testing.T) {
	for cause, want := range map[error]bool{syscall.ENOSPC: true, syscall.EROFS: true, syscall.ENAMETOOLONG: false, syscall.EISDIR: false} {
		j := &runningJob{}
		j.failed(storage.CannotWrite("a.jpg", cause))
		if j.result.Unwritable != want {
			t.Errorf("%v: unwritable is %v", cause, !want)
		}
	}
}
