package runner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/storage"
)

// pathCheck finds inputs that would write to the same files, or over an input. It covers the
// output that has no records, that of stock sinks and of cameras. The worker guards the rest.
type pathCheck struct {
	// now stands for every {utc}, since a time does not keep two inputs apart.
	now time.Time
	// writers has the input that writes each path, and existing the stage that would replace each file that is there.
	writers  map[string]string
	existing map[storage.FileID]string
	// cameras has the live input that writes to each location of a framesink.
	cameras map[string]*inputs.Input
}

func checkPaths(plans []*plan, options Options) error {
	c := &pathCheck{now: time.Now(), writers: map[string]string{}, existing: map[storage.FileID]string{}, cameras: map[string]*inputs.Input{}}
	if info, err := os.Stat(options.AlsoWrites); err == nil {
		c.existing[storage.IDOf(info)] = report.Printable(options.AlsoWrites)
	}
	for _, p := range plans {
		if err := c.addRecordings(p.next, options.Watch); err != nil {
			return err
		}
		if err := c.addCameras(p.next); err != nil {
			return err
		}
	}
	if len(c.existing) == 0 {
		return nil
	}
	for _, p := range plans {
		for _, in := range slices.Concat(p.next.listing.Inputs, ownInputs(p.next.Pipeline)) {
			if info, err := os.Stat(in.Location); err == nil && c.existing[storage.IDOf(info)] != "" {
				return fmt.Errorf("%s would write over the input %s; give it another folder or extension", c.existing[storage.IDOf(info)], in.Source())
			}
		}
	}
	return nil
}

// ownInputs returns what a pipeline's sources read at locations of their own.
func ownInputs(p *config.Pipeline) (own []*inputs.Input) {
	for _, source := range config.Sources(p.Stages) {
		if source.OwnInput || source.Element.Factory == "filesrc" {
			own = append(own, &inputs.Input{Location: cmp.Or(string(source.Source().Location), source.Value("location"))})
		}
	}
	return own
}

// addRecordings adds the paths of a pipeline's stock sinks.
func (c *pathCheck) addRecordings(g *generation, watch bool) error {
	hasRecording := false
	for stage := range g.All() {
		hasRecording = hasRecording || stage.Recording(g.Name) != nil
	}
	if !hasRecording {
		return nil
	}
	if !g.ListsInputs() {
		return c.addInput(g.Pipeline, g.Name, g.Name, !live.IsCertain(g.Pipeline, ""))
	}
	for _, in := range g.listing.Inputs {
		// A row with a mistake fails later, by itself.
		if stages, err := g.resolve(in); err == nil && in.Err == nil {
			if err := c.addInput(stages, in.Name, cmp.Or(in.Source(), in.Name), !g.isLive(in)); err != nil {
				return err
			}
		}
	}
	if watch && g.Columns() == nil && slices.ContainsFunc(g.Inputs, g.mayGiveMore) {
		// Two names that no file can have stand for the files to come.
		for _, name := range []string{"\x00a", "\x00b"} {
			if err := c.addInput(g.Pipeline, name, "a file that is added", false); err != nil {
				return err
			}
		}
	}
	return nil
}

// resolve returns the pipeline that an input plays.
func (g *generation) resolve(in *inputs.Input) (*config.Pipeline, error) {
	if !g.isLive(in) {
		return batch.Resolve(g.Pipeline, in)
	}
	own := g.camera(in)
	return own.Pipeline, own.err
}

// mayGiveMore reports whether an entry of the config's inputs is a folder, a glob or a list.
func (g *generation) mayGiveMore(entry inputs.Entry) bool {
	return entry.Row == nil && !slices.ContainsFunc(g.listing.Inputs, func(in *inputs.Input) bool { return filepath.Clean(in.Location) == filepath.Clean(entry.Location) })
}

func (c *pathCheck) addInput(p *config.Pipeline, name, source string, replaces bool) error {
	for stage := range p.All() {
		recording := stage.Recording(name)
		if recording == nil || recording.IsStream() {
			continue
		}
		path, err := recording.Path(0, c.now)
		if err != nil {
			continue
		}
		absolute, _ := filepath.Abs(path)
		if other, taken := c.writers[absolute]; taken {
			return fmt.Errorf("%s: %s and %s would both be written to %s; put {name} in the location, and give each sink a location of its own",
				stage.Place, other, source, live.Location(stage))
		}
		c.writers[absolute] = source
		if info, err := os.Stat(path); err == nil && replaces {
			c.existing[storage.IDOf(info)] = stage.Place + ": " + stage.Name
		}
	}
	return nil
}

// addCameras adds the locations of a pipeline's live inputs. Tables can give cameras of two pipelines the
// same name, or two cameras the same cell, and each one's retention would then delete the other's frames.
func (c *pathCheck) addCameras(g *generation) error {
	hasCells := map[string]bool{}
	for stage := range g.Outputs() {
		_, hasCells[stage.Name] = stage.WithCellsAs("location", "")
	}
	for _, in := range g.listing.Inputs {
		if !g.isLive(in) || g.camera(in).err != nil {
			continue
		}
		for stage, settings := range g.camera(in).Outputs() {
			location := live.WithPlainName(settings.Location.String())
			if !strings.Contains(location, live.NameField) && !hasCells[stage.Name] {
				continue
			}
			if err := c.addCamera(in, strings.ReplaceAll(location, live.NameField, in.Name)); err != nil {
				return fmt.Errorf("%s: %w", stage.Place, err)
			}
		}
	}
	return nil
}

func (c *pathCheck) addCamera(in *inputs.Input, location string) error {
	absolute, _ := filepath.Abs(location)
	switch other := cmp.Or(c.cameras[absolute], in); {
	case other.Name != in.Name:
		return fmt.Errorf("%s and %s would both be written to %s; put {name} in the location, or give their rows different cells", other.Name, in.Name, location)
	case other.Source() != in.Source():
		return fmt.Errorf("%s and %s are both named %q, and would share their files; give one pipeline another location, or the input another name in a table",
			other.Source(), in.Source(), in.Name)
	}
	c.cameras[absolute] = in
	return nil
}

// checkRecordings finds a folder that a stock sink cannot write in. A dry run would miss that, because it replaces such sinks.
func (p *plan) checkRecordings() error {
	err := checkFolders(p.next.Pipeline, p.next.Name)
	for _, swap := range p.swaps {
		listed := p.listed[swap.Input]
		err = cmp.Or(err, checkFolders(p.next.camera(listed).Pipeline, listed.Name))
	}
	return err
}

func checkFolders(p *config.Pipeline, name string) error {
	for stage := range p.All() {
		if recording := stage.Recording(name); recording != nil && !stage.HasOwnSink() {
			if err := recording.CheckFolder(); err != nil {
				return fmt.Errorf("%s: %s %w", stage.Place, stage.Name, err)
			}
		}
	}
	return nil
}

// checkLiveOutput refuses an edit that makes a file of a live input, if the file's frames would replace the live ones.
func (p *plan) checkLiveOutput() error {
	if !slices.ContainsFunc(p.files, func(in *inputs.Input) bool { return p.pipeline.liveInput(in.Name) != nil }) {
		return nil
	}
	for old := range p.pipeline.All() {
		for stage := range p.next.All() {
			if replacesFiles(stage) && live.Location(stage) == live.Location(old) {
				return fmt.Errorf("%s: the input would no longer be live, and its frames would replace those that it has written; change the location too", stage.Place)
			}
		}
	}
	return nil
}

// replacesFiles reports whether a sink, given a file as its input, would write over files that were meant to stay.
func replacesFiles(stage *config.Stage) bool {
	if recording := stage.Recording("input"); recording != nil {
		return !recording.IsDated() && !recording.IsStream() && stage.Value("append") != "true"
	}
	return stage.WritesFrames() && !stage.Output().Update
}
