package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/play"
)

// checkRecordings finds the commonest reason for a stock sink to fail, which a rehearsal's stand-in would not.
func (e *edition) checkRecordings() error {
	for stage := range e.All() {
		if recording := stage.Recording(e.Name); recording != nil && !stage.HasOwnSink() {
			if err := recording.CheckFolder(); err != nil {
				return fmt.Errorf("%s: %s %w", stage.Place, stage.Name, err)
			}
		}
	}
	return nil
}

// pathCheck finds the inputs that would write the same files, or write over an input, where no record would tell.
type pathCheck struct {
	// now is the one time for every {utc}, which does not keep inputs apart.
	now time.Time
	// writers has what writes each path, and existing the paths at which a file would be replaced.
	writers  map[string]string
	existing map[fileID]string
}

type fileID struct{ device, inode uint64 }

func identify(path string) (fileID, bool) {
	info, err := os.Stat(path)
	if err != nil {
		return fileID{}, false
	}
	system := info.Sys().(*syscall.Stat_t)
	return fileID{system.Dev, system.Ino}, true
}

func (r *Runner) checkPaths(plans []*plan) error {
	c := &pathCheck{now: time.Now(), writers: map[string]string{}, existing: map[fileID]string{}}
	for _, p := range plans {
		if err := c.addRecordings(p.edition, r.options.Watch); err != nil {
			return err
		} else if err := c.addCameras(p.edition); err != nil {
			return err
		}
	}
	for _, p := range plans {
		for i := 0; i < len(p.edition.listing.Inputs) && len(c.existing) > 0; i++ {
			in := p.edition.listing.Inputs[i]
			if id, found := identify(in.Location); found && c.existing[id] != "" {
				return fmt.Errorf("%s would write over the input %s; give it another folder or extension", c.existing[id], in.Source())
			}
		}
	}
	return nil
}

// addRecordings takes the stock sinks of a pipeline.
func (c *pathCheck) addRecordings(e *edition, watches bool) error {
	records := false
	for stage := range e.All() {
		records = records || stage.Recording(e.Name) != nil
	}
	if !records {
		return nil
	} else if !e.TakesInputs() {
		return c.addInput(e.Pipeline, e.Name, e.Name, false)
	}
	isLive := livePicker(e.Pipeline, e.listing.Inputs)
	for _, in := range e.listing.Inputs {
		// A row with a mistake fails by itself.
		if stages, err := batch.Resolve(e.Pipeline, in); err == nil && in.Err == nil {
			if err := c.addInput(stages, in.Name, in.Source(), !isLive(in)); err != nil {
				return err
			}
		}
	}
	if watches && e.Columns() == nil && slices.ContainsFunc(e.Inputs, e.mayGiveMore) {
		for _, name := range []string{"\x00a", "\x00b"} {
			if err := c.addInput(e.Pipeline, name, "a file that is added", false); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayGiveMore holds for a folder, a glob or a list.
func (e *edition) mayGiveMore(input string) bool {
	return !slices.ContainsFunc(e.listing.Inputs, func(in *inputs.Input) bool { return filepath.Clean(in.Location) == filepath.Clean(input) })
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
				stage.Place, other, source, stage.Value("location"))
		}
		c.writers[absolute] = source
		if id, found := identify(path); found && replaces {
			c.existing[id] = stage.Place + ": " + stage.Name
		}
	}
	return nil
}

// addCameras takes the framesinks of a pipeline's live inputs. Those of two pipelines can
// have one name, as from tables, and each one's limits would delete the other's frames.
func (c *pathCheck) addCameras(e *edition) error {
	if !e.TakesInputs() {
		return nil
	}
	isLive := livePicker(e.Pipeline, e.listing.Inputs)
	for _, in := range e.listing.Inputs {
		if !isLive(in) {
			continue
		}
		for stage := range e.All() {
			location := stage.Value("location")
			if !play.IsFramesink(stage) || !strings.Contains(location, nameField) {
				continue
			}
			absolute, _ := filepath.Abs(strings.ReplaceAll(location, nameField, in.Name))
			if other, taken := c.writers[absolute]; taken && other != in.Source() {
				return fmt.Errorf("%s: %s and %s are both named %q, and would share their files; give one pipeline another location, or the input another name in a table",
					stage.Place, other, in.Source(), in.Name)
			}
			c.writers[absolute] = in.Source()
		}
	}
	return nil
}
