package endurance

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

const (
	quickRounds = 12
	// roundEvery paces the long form.
	roundEvery = 2 * time.Second
	// A file stays in the watched folder for roundsKept, so an edit has some to redo.
	filesInRound, roundsKept = 4, 2
	batchEditEvery           = 5
	outageEvery              = 30
)

var (
	longAllowance = fixtures.Usage{fixtures.AnonymousKB: 4 << 10, fixtures.Descriptors: 1, fixtures.Threads: 4}
	// The quick form ends while pools still fill, so it finds only what each file or edit leaks.
	quickAllowance = fixtures.Usage{fixtures.AnonymousKB: 24 << 10, fixtures.Descriptors: 3, fixtures.Threads: 12}
)

// arrivals come in turn. One is damaged, and one cannot be read at all.
var arrivals = []string{
	"h264-edit-list.mp4", "hevc-open-gop-cut.ts", "vp9-odd.webm", "truncated.mp4",
	"mjpeg.avi", "av1.mkv", "exif-6.jpg", unreadable,
}

const unreadable = "no-index.mp4"

const soakConfig = `pipelines:
  camera:
    inputs: [%q]
    stages:
      - nvdecsrc: {%s}
      - %s
      - tee:
          - - nvjpegenc: {quality: %d}
            - framesink: {location: "${output}/camera/{frame}.jpg", max-age: 5s}
          - - colorconv: {name: small, short-side: %d}
            - jpegenc
            - framesink: {name: latest, location: "${output}/latest.jpg", update: true}
  batch:
    inputs: [videos]
    stages:
      - nvdecsrc: {%s}
      - colorconv: {width: %d, height: 32}
      - tee:
          - - nvjpegenc
            - framesink: {location: "${output}/shards/{shard}.tar"}
          - - colorconv: {name: floats, dtype: float16}
            - framesink: {name: arrays, location: "${output}/arrays/{name}.npy"}
`

// soak is a run with a camera and a watched folder.
type soak struct {
	*fixtures.Running
	server                  *camera.Server
	cameraEdits, batchEdits int
	files, outages          int
}

// soakStatus is the part of /status that tells how far the run is.
type soakStatus struct {
	Applied   int `json:"reloads_applied"`
	Refused   int `json:"reloads_refused"`
	Pipelines []struct {
		Inputs struct{ Waiting, Active, Done, Failed int }
		Live   []struct{ Frames int } `json:"live_inputs"`
	}
}

func inTurn(turn int, choices ...string) string { return choices[turn%len(choices)] }

// config has a filter first in the camera's pipeline.
func (s *soak) config(filter string) []byte {
	c, b := s.cameraEdits, s.batchEdits
	return fmt.Appendf(nil, soakConfig, s.server.URL("door"), inTurn(c, "every: 1", "fps: 10", "every: 2"), filter, 50+c%47, 48+2*(c%23),
		inTurn(b, "count: 3", "fps: 2", "keyframes: true", "every: 9"), 32+2*(b%11))
}

func startSoak(t *testing.T) *soak {
	s, folder := &soak{server: camera.NewServer(t, "")}, t.TempDir()
	s.startCamera()
	fixtures.Check(t, os.Mkdir(folder+"/videos", 0o755))
	fixtures.Write(t, s.config("identity"), folder, "config.yaml")
	s.Running = start(t, folder, nil, "--watch", "--listen", "0", "-j", "2")
	s.AwaitLog("watching")
	return s
}

func (s *soak) startCamera() {
	s.server.Start()
	s.server.Publish("door", camera.Stream{Width: 160 + 32*(s.outages%2)})
}

// await asks seldom, as most questions are requests to the run.
func (s *soak) await(what string, done func() bool) {
	s.T.Helper()
	s.Await(what, func() bool {
		time.Sleep(20 * time.Millisecond)
		return done()
	})
}

func (s *soak) status() (status soakStatus) {
	_, body := s.Get("status")
	fixtures.Check(s.T, json.Unmarshal([]byte(body), &status))
	return status
}

func (s *soak) awaitCamera() {
	frames := func() int { return s.status().Pipelines[0].Live[0].Frames }
	before := frames()
	s.await("the camera's frames", func() bool { return frames() > before+1 })
}

func (s *soak) save(filter string, good bool) {
	s.T.Helper()
	before, now := s.status(), soakStatus{}
	fixtures.Write(s.T, s.config(filter), s.File("config.yaml"))
	s.await("a reload", func() bool {
		now = s.status()
		return now.Applied+now.Refused > before.Applied+before.Refused
	})
	if applied := now.Applied > before.Applied; applied != good {
		s.T.Fatalf("the edit with %q was applied: %v", filter, applied)
	}
}

func (s *soak) editCamera() {
	s.cameraEdits++
	s.save(inTurn(s.cameraEdits, "identity", "colorconv: {format: RGB}", "videoflip: {method: horizontal-flip}", "colorconv: {format: I420}", "queue"), true)
}

func nameOf(file int) string { return fmt.Sprintf("v%06d", file) }

func (s *soak) watched(file int) string {
	return s.File("videos", nameOf(file)+"-"+inTurn(file, arrivals...))
}

// deliver adds a file that is old enough to be taken at once.
func (s *soak) deliver() {
	staged := fixtures.Copy(s.T, inTurn(s.files, arrivals...), s.File("staged"))
	fixtures.Check(s.T, os.Chtimes(staged, time.Time{}, time.Now().Add(-time.Hour)))
	fixtures.Check(s.T, os.Rename(staged, s.watched(s.files)))
	s.files++
}

// hasRecord looks at the end of the records, as all of them would soon take long to read.
func (s *soak) hasRecord(file int) bool {
	records, err := os.Open(s.File("out", "inputs.jsonl"))
	if err != nil {
		return false
	}
	defer func() { _ = records.Close() }()
	_, _ = records.Seek(-32<<10, io.SeekEnd)
	end, _ := io.ReadAll(records)
	return strings.Contains(string(end), nameOf(file))
}

// round ends with the batch at rest and the camera playing, so that its samples can be compared.
func (s *soak) round(number int) {
	for file := s.files - filesInRound*roundsKept; file >= 0 && file < s.files-filesInRound*(roundsKept-1); file++ {
		fixtures.Check(s.T, os.Remove(s.watched(file)))
	}
	if number%batchEditEvery == 1 {
		s.batchEdits++
		s.editCamera()
	}
	for range filesInRound {
		s.deliver()
	}
	s.editCamera()
	s.save(inTurn(number, "colorconv: {crop: [0, 0, 4000, 10]}", "colourconv", "caps: video/x-raw,width=77"), false)
	s.editCamera()
	if number%outageEvery == 1 {
		s.outages++
		s.server.Kill()
		s.startCamera()
	}
	for file := s.files - filesInRound; file < s.files; file++ {
		s.await("the record of "+nameOf(file), func() bool { return s.hasRecord(file) })
	}
	s.await("the batch is at rest", func() bool {
		inputs := s.status().Pipelines[1].Inputs
		return inputs.Waiting+inputs.Active == 0
	})
	for _, route := range []string{"metrics", "frame?pipeline=camera", "frame?pipeline=batch"} {
		s.Get(route)
	}
	s.awaitCamera()
}

func (s *soak) stopAndCheckRecords() {
	fixtures.Check(s.T, s.Process.Signal(syscall.SIGTERM))
	s.End().Expect(s.T, 143, fmt.Sprintf("in %d connections", s.outages+1))
	records := outcome.Folder{"inputs.jsonl": fixtures.Read(s.T, s.File("out", "inputs.jsonl"))}.Inputs(s.T)
	if len(records) != s.files {
		s.T.Errorf("%d files arrived, and %d are recorded", s.files, len(records))
	}
	for _, record := range records {
		if (record.Status == "done") == strings.HasSuffix(record.Source, unreadable) {
			s.T.Errorf("%s is %s: %s", record.Name, record.Status, record.Error)
		}
	}
	s.T.Log(regexp.MustCompile(`camera/door gave .*`).FindString(s.Log()))
}

// DURATION, such as 20m, picks the long form.
func TestASoakKeepsMemoryDescriptorsAndThreadsFlat(t *testing.T) {
	t.Parallel()
	duration, err := time.ParseDuration(cmp.Or(os.Getenv("DURATION"), "0"))
	fixtures.Check(t, err)
	s := startSoak(t)
	s.awaitCamera()
	worker := fixtures.Children(s.Process.Pid)
	if len(worker) != 1 {
		t.Fatalf("the runner has the children %v", worker)
	}
	var ofRunner, ofWorker fixtures.History
	table := []string{"seconds\trunner_kB\trunner_descriptors\trunner_threads\tworker_kB\tworker_descriptors\tworker_threads"}
	defer func() { keepTable(t, "soak", table) }()
	began := time.Now()
	for pace := time.Tick(roundEvery); len(ofRunner) < quickRounds || time.Since(began) < duration; {
		s.round(len(ofRunner))
		if now := fixtures.Children(s.Process.Pid); !slices.Equal(now, worker) {
			t.Fatalf("the worker %v became %v, which would hide a leak", worker, now)
		}
		r, w := fixtures.UsageOf(t, s.Process.Pid), fixtures.UsageOf(t, worker[0])
		ofRunner, ofWorker = append(ofRunner, r), append(ofWorker, w)
		table = append(table, fmt.Sprintf("%.1f\t%d\t%d\t%d\t%d\t%d\t%d", time.Since(began).Seconds(),
			r[fixtures.AnonymousKB], r[fixtures.Descriptors], r[fixtures.Threads], w[fixtures.AnonymousKB], w[fixtures.Descriptors], w[fixtures.Threads]))
		if duration > 0 {
			<-pace
		}
	}
	status := s.status()
	t.Logf("%d rounds in %v: %d files, %d edits applied and %d refused, %d outages",
		len(ofRunner), time.Since(began).Round(time.Second), s.files, status.Applied, status.Refused, s.outages)
	s.stopAndCheckRecords()

	allowed := longAllowance
	if duration == 0 {
		allowed = quickAllowance
	}
	ofRunner.ExpectFlat(t, "runner", allowed)
	ofWorker.ExpectFlat(t, "worker", allowed)
}

func TestSlowLeaksAreToldFromWarmingUpAndSpikes(t *testing.T) {
	const rounds = 600
	for r, perHundredRounds := range (fixtures.Usage{fixtures.AnonymousKB: 1500, fixtures.Descriptors: 1, fixtures.Threads: 2}) {
		steady, leaking := make(fixtures.History, rounds), make(fixtures.History, rounds)
		for round := range rounds {
			steady[round][r] = 1000 * min(round, rounds/5)
			if round%7 == 0 {
				steady[round][r] += 100 * round
			}
			leaking[round][r] = round * perHundredRounds / 100
		}
		if grown := steady.Growth(longAllowance); grown != nil {
			t.Errorf("without a leak, %v", grown)
		}
		if grown := leaking.Growth(longAllowance); len(grown) != 1 {
			t.Errorf("a leak of %v gave %v", fixtures.Resource(r), grown)
		}
	}
}
