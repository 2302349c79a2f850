package datasets

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
	"github.com/framepipe/framepipe/tests/s3"
)

// inBucket has the job's videos, and is its output.
func (j *job) inBucket() *s3.Bucket {
	bucket := s3.NewBucket(j.t)
	for _, file := range fixtures.Files(j.t, j.path("videos")) {
		bucket.Put("videos/"+file, fixtures.Read(j.t, j.path("videos", file)))
	}
	j.edit("[videos]", "["+bucket.URL("videos")+"]")
	j.edit("output: out", "output: "+bucket.URL("out"))
	return bucket
}

func TestAJobInABucketIsKilledAndEndsAsOneOnDisk(t *testing.T) {
	j, random := newJob(t, 12, toAll), killTimes()
	bucket := j.inBucket()
	var want outcome.Folder
	whole := timed(func() { want = j.clean(0) })
	for range 5 {
		j.killAll(random, whole, nil)
	}
	j.run().Expect(t, 0)
	outcome.Same(t, bucket.Folder("out/").Exactly(), want.Exactly())

	bucket.Inject(func(request *http.Request) (none s3.Fault) {
		if request.Method != http.MethodGet && request.Method != http.MethodHead && !strings.HasSuffix(request.URL.Path, ".lock") {
			t.Errorf("a further run asks to %s %s", request.Method, request.URL.Path)
		}
		return none
	})
	j.run().Expect(t, 0, "12 already complete")
	bucket.Inject(nil)

	j.edit("every: 4", "every: 5")
	j.runAll(split(3)...)
	outcome.Same(t, bucket.Folder("out/").Samples(t), j.clean(0).Samples(t))
	bucket.Folder("out/").CheckIndexes(t)
}

func TestGlobsAndTablesInABucket(t *testing.T) {
	j := newJob(t, 4, toFiles)
	local := j.clean(0)
	bucket := j.inBucket()
	table := bucket.Put("videos/clips.csv", []byte("path,label\nv02.mp4,cat\nabsent.mp4,dog\n"))
	j.run(bucket.URL("videos/v0[01].mp4"), "@"+table).Expect(t, 1, "3 inputs done, 1 failed", "absent.mp4")
	got := bucket.Folder("out/")
	if in := got.Inputs(t)["v02"]; in.Source != bucket.URL("videos/v02.mp4") || string(in.Labels["label"]) != `"cat"` || len(got.Manifest(t)) != 27 {
		t.Errorf("%+v", in)
	}
	for _, f := range got.Manifest(t) {
		if !bytes.Equal(got[f.Path], local[f.Path]) {
			t.Errorf("%s is not as from the local file", f.Path)
		}
	}
	j.run("-o", "s3://no-such-bucket/out").Expect(t, 1, "no-such-bucket")
}

func TestAServerThatFailsIsNoMistakeOfUsage(t *testing.T) {
	j := newJob(t, 1, toFiles)
	bucket := s3.NewBucket(t)
	table := bucket.Put("clips.csv", []byte("path\n"+strings.Repeat("a.mp4\n", 9000)))
	j.env = []string{"AWS_MAX_ATTEMPTS=1"}
	for _, fault := range []s3.Fault{s3.InternalError, s3.Drop, s3.BreakBody} {
		bucket.Inject(func(*http.Request) s3.Fault { return fault })
		j.run("@"+table).Expect(t, 1, "clips.csv")
	}
	bucket.Inject(nil)
	j.run("@"+bucket.URL("absent.csv")).Expect(t, 2, "absent.csv")
}

func TestARunThatHasLostItsLeaseHarmsNothing(t *testing.T) {
	j := newJob(t, 20, toAll)
	bucket := j.inBucket()
	first := j.start("-j", "1")
	first.Await("the first frame", func() bool { return slices.Contains(bucket.Keys(), "out/v00/000000.jpg") })
	fixtures.Check(t, first.Process.Signal(syscall.SIGSTOP))
	j.run().Expect(t, 0)
	fixtures.Check(t, first.Process.Signal(syscall.SIGCONT))
	first.End().Expect(t, 1, "another run may have taken it")
	outcome.Same(t, bucket.Folder("out/").Exactly(), j.clean(0).Exactly())
}

func TestADryRunOnlyReadsABucket(t *testing.T) {
	j := newJob(t, 2, toFiles)
	bucket := j.inBucket()
	j.run(bucket.URL("videos/v00.mp4")).Expect(t, 0)
	bucket.Put("out/v01/000000.jpg", []byte("mine"))
	bucket.Inject(func(request *http.Request) (none s3.Fault) {
		if request.Method != http.MethodGet && request.Method != http.MethodHead {
			t.Errorf("a dry run asks to %s %s", request.Method, request.URL.Path)
		}
		return none
	})
	j.run("--dry-run").Expect(t, 0, "Would do 1 input", "Would skip 1 input", "out/v01/000000.jpg exists, and is in no record")
	j.run("--dry-run", "--force").Expect(t, 0, "Would do 2 inputs", "of earlier output, such as "+bucket.URL("out/v00/000000.jpg"), "up to 1 other file")
}
