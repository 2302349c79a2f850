package helper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/probe"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/scene/criteria"
	"github.com/framepipe/framepipe/internal/source"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/transform"
)

// maxForeseen is how many single frames are planned as one read.
const maxForeseen = 4096

// video is an open input. Python can open it again at any time, so it holds nothing that cannot be lost.
type video struct {
	*server
	number int64
	// opened is what the source was opened with, without a sampler. data holds a video that came as bytes.
	opened source.Settings
	data   *os.File
	source *source.Source
	// converter is for the latest request's settings. It is begun once it knows frame 0.
	converter *transform.Stream
	begun     bool
	augment   *augment
	// criteria, unless nil, choose among that request's frames.
	criteria *criteria.Settings
	// device is where that request wants its frames.
	device device

	// last is the latest frame that was read alone, and step how far it was from the one before.
	last, step int64
	// foreseen are the frames that the source will give next, if the reads go on at that step.
	foreseen []int64

	warning  sync.Mutex
	warnings []string
}

func openVideo(ctx context.Context, s *server, r request) (_ *video, err error) {
	v := &video{server: s, number: r.Video, last: -1}
	defer func() {
		if err = v.plain(err); err != nil {
			v.close()
		}
	}()
	location := string(r.Location)
	if location == "" {
		if location, err = v.receiveData(r.DataSize); err != nil {
			return nil, err
		}
	}
	given, err := parseSettings(s.catalog, r.Properties)
	if err != nil {
		return nil, err
	}
	v.opened = given.source
	v.opened.Location, v.opened.IsFile = demux.Parse(location), true
	if v.opened.IsLive() {
		return nil, errLive
	} else if given.criteria != nil || !reflect.DeepEqual(v.opened.Sample, source.Defaults("").Sample) {
		return nil, mistake{errors.New("open does not choose frames; give a sampler to the video's sample method")}
	}
	// A source that is opened for every frame makes no index.
	first := v.opened
	first.Sample.Indices = []int64{}
	if v.source, err = source.Open(first, source.Host{Warn: v.warn, Activity: &s.activity}); err != nil {
		return nil, err
	}
	_, err = v.source.Count(ctx) // This connects to a URL.
	return v, err
}

// receiveData copies the bytes that follow a request to a file, and returns its path.
func (v *video) receiveData(size int64) (path string, err error) {
	data := io.LimitReader(v.python, size)
	defer func() { _, _ = io.Copy(io.Discard, data) }()
	if v.data, err = newMemoryFile("framepipe video"); err == nil {
		_, err = io.Copy(v.data, data)
	}
	return fmt.Sprintf("/proc/self/fd/%d", v.data.Fd()), err
}

func (v *video) close() {
	if v.source != nil {
		v.source.Close()
	}
	if v.converter != nil {
		v.converter.Close()
	}
	_ = v.data.Close()
}

// plain takes the source's name from the start of an error, since Python has its own for the video.
func (v *video) plain(err error) error {
	if err == nil || v.unnamed(err.Error()) == err.Error() {
		return err
	}
	return errors.New(v.unnamed(err.Error()))
}

func (v *video) unnamed(text string) string {
	return strings.TrimPrefix(text, v.opened.Input().Source+": ")
}

func (v *video) warn(text string) {
	v.warning.Lock()
	defer v.warning.Unlock()
	v.warnings = append(v.warnings, v.unnamed(text))
}

func (v *video) takeWarnings() (taken []string) {
	v.warning.Lock()
	defer v.warning.Unlock()
	taken, v.warnings = v.warnings, nil
	return taken
}

func (v *video) info(ctx context.Context, _ request, answer *reply) error {
	options := probe.Options{Request: v.opened.Request, Certificate: v.opened.Certificate, Activity: &v.activity}
	report, err := probe.File(ctx, string(v.opened.Location), options)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(report.Streams, func(s probe.Stream) bool {
		return s.Number != nil && (*s.Number == v.opened.Stream || s.Main && v.opened.Stream == demux.MainStream)
	})
	if i < 0 {
		return demux.ErrChanged
	} else if answer.Info = &report.Streams[i]; answer.Info.Error != "" {
		return errors.New(answer.Info.Error)
	}
	return nil
}

func (v *video) count(ctx context.Context, _ request, answer *reply) (err error) {
	if err = v.choose(v.opened.Sample); err == nil {
		answer.Count, err = v.source.Count(ctx)
	}
	return err
}

func (v *video) choose(spec sample.Spec) error {
	v.foreseen = nil
	return v.source.Select(spec)
}

// configure sets up the conversion that a request asks for, and returns its sampler.
func (v *video) configure(r request) (sample.Spec, error) {
	given, err := parseSettings(v.catalog, r.Properties)
	if err != nil {
		return sample.Spec{}, err
	}
	spec := given.source.Sample
	given.source.Location, given.source.IsFile, given.source.Sample = v.opened.Location, true, v.opened.Sample
	if !reflect.DeepEqual(given.source, v.opened) {
		return spec, mistake{errors.New("only the sampler and the conversion can change from read to read; give the other options to open")}
	}
	if v.augment = r.Augment; v.augment != nil || v.converter == nil || !reflect.DeepEqual(v.converter.Settings, given.transform) {
		if v.converter != nil {
			v.converter.Close()
		}
		v.converter, v.begun = transform.NewStream(given.transform, v.opened.Request), false
	}
	v.device, v.criteria = given.device, given.criteria
	spec.Indices, spec.TimesInOrder = r.Indices, r.InOrder
	return spec, nil
}

// selectAll begins a read whose frames next gives one by one.
func (v *video) selectAll(_ context.Context, r request, _ *reply) error {
	spec, err := v.configure(r)
	if err != nil {
		return err
	}
	return v.choose(spec)
}

func (v *video) next(ctx context.Context, _ request, answer *reply) error {
	return v.give(ctx, 1, false, answer)
}

// read gives all the frames of a request in one array.
func (v *video) read(ctx context.Context, r request, answer *reply) error {
	spec, err := v.configure(r)
	if err != nil {
		return err
	} else if len(r.Indices) == 1 && v.foresee(ctx, r.Indices[0]) {
		v.foreseen = v.foreseen[1:]
		if err := v.next(ctx, r, answer); err == nil && answer.Array != nil {
			return nil
		}
		// The trouble may lie in a frame that has not been asked for.
		*answer = reply{}
	}
	if err := v.choose(spec); err != nil {
		return err
	}
	count, err := v.source.Count(ctx)
	switch {
	case err != nil:
	case v.criteria != nil:
		err = v.giveSelected(ctx, answer)
	case r.Indices == nil || len(r.Indices) > 0: // An empty list of frames deserves no warning.
		err = v.give(ctx, int(count), true, answer)
	}
	if err != nil || answer.Array != nil {
		return err
	}
	// Only a frame can tell the shape of an array that has none.
	var first reply
	if err := cmp.Or(v.choose(sample.Spec{Frames: []sample.Span{{}}, ClipLength: 1}), v.next(ctx, r, &first)); err != nil || first.Array == nil {
		return cmp.Or(err, errors.New("the video has no frames"))
	}
	answer.Array, first.Array.Shape[0] = first.Array, 0
	return nil
}

// foresee reports whether a frame is the source's next. A loop such as "for i in range(0, n, 5): video[i]" would decode from a
// key frame every time, so once two steps are equal, the frames that follow at that step are planned as one read.
func (v *video) foresee(ctx context.Context, index int64) bool {
	steady := index > v.last && index-v.last == v.step
	v.last, v.step = index, index-v.last
	// Damage is reported at the end of a read, which is too late to fail it.
	if steady && (len(v.foreseen) == 0 || v.foreseen[0] != index) && !v.opened.FailOnDamage {
		var all reply
		var indices []int64
		err := v.count(ctx, request{}, &all)
		for i := index; err == nil && i < all.Count && len(indices) < maxForeseen; i += v.step {
			indices = append(indices, i)
		}
		if indices != nil && v.choose(sample.Spec{Indices: indices}) == nil {
			v.foreseen = indices
		}
	}
	return len(v.foreseen) > 0 && v.foreseen[0] == index
}

// give converts the source's next frame, or all that are left, into one array. Count is how many are expected.
func (v *video) give(ctx context.Context, count int, all bool, answer *reply) (err error) {
	frames := stack{memory: v.memory, device: v.device, room: count}
	defer frames.discard()
	for all || frames.count == 0 {
		f, err := v.source.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		err = v.add(f, &frames, answer)
		f.Picture.Release()
		if err != nil {
			return err
		}
		v.activity.Add(1)
	}
	answer.Array, err = frames.finish()
	return err
}

// add borrows a frame, converts it onto the stack, and lists it in the answer.
func (v *video) add(f sample.Frame, frames *stack, answer *reply) error {
	// A crop and the shape of all frames go by frame 0, whichever is read first.
	first := cmp.Or(v.source.First(), f.Video)
	first.Rate, f.Video.Rate = frame.Ratio{}, frame.Ratio{} // Each sampler has its own, which would need a new plan.
	if !v.begun {
		v.augment.apply(&v.converter.Settings, first)
		if _, err := v.converter.PlanFor(first); err != nil {
			return err
		}
		v.begun = true
	}
	plan, err := v.converter.PlanFor(f.Video)
	if err != nil {
		return err
	} else if plan.Warning != "" {
		v.warn(plan.Warning)
		plan.Warning = ""
	}
	answer.Indices, answer.Times = append(answer.Indices, f.Index), append(answer.Times, frame.Seconds(f.Time))
	return frames.add(v.converter, plan, f.Picture, f.Video)
}
