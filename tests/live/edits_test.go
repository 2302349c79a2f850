package live

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// editor draws configs in which every branch gets every frame, with its number readable.
type editor struct {
	*rand.Rand
	url string
	// main are the folders that have been the first branch's, and sides those of the others.
	main, sides []string
}

func (e *editor) oneOf(choices ...string) string { return choices[e.IntN(len(choices))] }

func (e *editor) filters() (list []string) {
	for range e.IntN(3) {
		list = append(list, e.oneOf("identity", "queue", "videoconvert", "videoflip: {method: none}", "colorconv: {format: RGB}",
			fmt.Sprintf("colorconv: {short-side: %d}", 48+2*e.IntN(40))))
	}
	return list
}

func (e *editor) branch(folder string) []string {
	list := append(e.filters(), "colorconv")
	if e.IntN(4) == 0 {
		list = append(list, `caps: "video/x-raw,format=I420"`)
	}
	return append(list, e.oneOf(fmt.Sprintf("nvjpegenc: {quality: %d}", 50+e.IntN(50)), "nvjpegenc", "jpegenc"), writes(folder))
}

// fork returns stages that write to a folder, and at some depth to others too.
func (e *editor) fork(folder string, depth int) []string {
	if depth == 0 || e.IntN(3) == 0 {
		return e.branch(folder)
	}
	branches := [][]string{e.fork(folder, depth-1)}
	for range 1 + e.IntN(2) {
		e.sides = append(e.sides, fmt.Sprint("side/", len(e.sides)))
		branches = append(branches, e.branch(e.sides[len(e.sides)-1]))
	}
	e.Shuffle(len(branches), func(i, j int) { branches[i], branches[j] = branches[j], branches[i] })
	var lists []string
	for _, branch := range branches {
		lists = append(lists, "[{"+strings.Join(branch, "}, {")+"}]")
	}
	return append(e.filters(), "tee: ["+strings.Join(lists, ", ")+"]")
}

// plain is the config that the test starts and ends with.
func (e *editor) plain() []string {
	e.main = append(e.main, fmt.Sprint("main/", len(e.main)))
	return []string{"nvdecsrc", "colorconv", "nvjpegenc", writes(e.main[len(e.main)-1])}
}

func (e *editor) good(number int) (list []string) {
	if e.IntN(3) > 0 {
		e.main = append(e.main, fmt.Sprint("main/", len(e.main)))
	}
	source := fmt.Sprintf("nvdecsrc: {timeout: %d%s}", 100+number, e.oneOf("", ", every: 1", ", fps: 1000"))
	return append([]string{source}, e.fork(e.main[len(e.main)-1], 2)...)
}

// bad returns a config that is refused, and a word of why.
func (e *editor) bad(number int) (config, cause string) {
	last := writes(fmt.Sprint("refused/", number))
	mistakes := []struct{ cause, source, stage, sink string }{
		{cause: "not valid YAML", stage: "colorconv: {width: ["},
		{cause: `did you mean "colorconv"`, stage: "colourconv"},
		{cause: "quality must be", stage: "jpegenc: {quality: 101}"},
		{cause: "exclude each other", source: "nvdecsrc: {fps: 1, every: 2}"},
		{cause: "count", source: "nvdecsrc: {count: 3}"},
		{cause: "format=RGB", stage: "colorconv: {format: RGB}\n      - caps: video/x-raw,format=I420"},
		{cause: "reaches outside", stage: "colorconv: {crop: [0, 0, 4000, 10]}"},
		{cause: "caps takes video/x-raw,width=77, but gets", stage: "caps: video/x-raw,width=77"},
		{cause: "not a directory", sink: writes("config.yaml/below")},
		{cause: "update", sink: "framesink: {location: same.jpg}"},
		{cause: "filesink cannot write config.yaml/file.jpg: not a directory", sink: "filesink: {location: config.yaml/file.jpg}"},
		{cause: "for writing", sink: "filesink: {location: main, append: true}"}, // fails only as it starts
	}
	m := mistakes[e.IntN(len(mistakes))]
	return fmt.Sprintf("# %d\n", number) + stages(e.url, cmp.Or(m.source, "nvdecsrc"), cmp.Or(m.stage, "identity"), "nvjpegenc", cmp.Or(m.sink, last)), m.cause
}

// EDITS sets how many there are. The second pipeline ends in a stock sink, and is not edited.
func TestRandomEditsLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	edits, err := strconv.Atoi(cmp.Or(os.Getenv("EDITS"), "80"))
	fixtures.Check(t, err)
	server := camera.Start(t, "edited", camera.Stream{})
	server.Publish("untouched", camera.Stream{})
	untouched := pipeline("q", server.URL("untouched"), "nvdecsrc", "nvjpegenc", "multifilesink: {location: '%d.jpg'}")
	e := &editor{Rand: rand.New(rand.NewPCG(4, 500)), url: server.URL("edited")}
	r := start(t, stages(e.url, e.plain()...)+untouched, "--listen", "0")
	r.awaitFrames(e.main[0], 1)
	r.awaitFrames(".", 1)
	goroutines := r.Metric("go_goroutines")

	var used fixtures.History
	for number := 1; number <= edits; number++ {
		if number%5 == 0 {
			config, cause := e.bad(number)
			r.save(config+untouched, refused, "config.yaml:", cause)
		} else {
			r.save(stages(e.url, e.good(number)...)+untouched, applied)
		}
		used = append(used, r.Usage())
	}
	r.save(stages(e.url, e.plain()...)+untouched, applied)
	r.awaitFrames(e.main[len(e.main)-1], 5)
	// A few may have started late, or serve this request.
	r.Await("the edits' goroutines have ended", func() bool { return r.Metric("go_goroutines") <= goroutines+4 })
	r.stop("p/edited gave", "in 1 connection; dropped: 0 under overload, 0 unwritten q/untouched gave")

	frames := r.expectOnceEach(e.main...)
	expect(t, r.Log(), fmt.Sprintf("p/edited gave %d frames", frames))
	r.expectInStep(append(e.main, e.sides...)...)
	r.expectInStep(".")
	expect(t, r.Log(), fmt.Sprintf("q/untouched gave %d frames", r.expectOnceEach(".")))
	if _, err := os.Stat(r.File("refused")); err == nil || server.Sessions() != 2 || strings.Contains(r.Log(), "warning") {
		t.Errorf("a refused edit wrote, or there was a warning, or not 2 connections but %d", server.Sessions())
	}
	t.Logf("%d edits, %d frames", edits, frames)
	used.ExpectFlat(t, "runner", fixtures.Usage{fixtures.AnonymousKB: 16 << 10, fixtures.Threads: 8, fixtures.Descriptors: 2})
}

// expectInStep fails unless every picture's own number is its file's plus one constant,
// and no folder has a gap.
func (r *running) expectInStep(folders ...string) {
	r.T.Helper()
	offsets := map[int]string{}
	for _, folder := range folders {
		frames := r.frames(folder)
		for i, frame := range frames {
			number, err := camera.Number(r.picture(folder, fmt.Sprint(frame, ".jpg")))
			offsets[number-frame] = fmt.Sprint(folder, "/", frame)
			if err != nil || frame != frames[0]+i || len(offsets) > 1 {
				r.T.Fatalf("%s/%d.jpg follows a gap or shows another frame: %v %v", folder, frame, offsets, err)
			}
		}
	}
}
