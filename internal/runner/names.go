package runner

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/storage"
)

const nameField = "{name}"

// cameraName is a camera's entry in the names of a folder, which is empty if no location has {name}.
type cameraName struct {
	output.NamedCamera
	folder string
	// reserved is set while the entry is one that this run has added, and confirmed once the camera has given a frame.
	reserved, confirmed bool
}

// camerasNames returns the names that no file may take. A name is a folder's, so those of all pipelines count.
func camerasNames(outputDir string) (names []string) {
	if outputDir == "" || storage.IsRemote(outputDir) {
		return nil
	}
	stored, _ := output.ReadNames(outputDir) // naming the cameras warns of it
	for _, camera := range stored.Cameras {
		names = append(names, camera.Name)
	}
	return names
}

// nameRoots returns, for each of a pipeline's locations on disk that has {name}, what comes before that.
func nameRoots(p *config.Pipeline) (roots []string) {
	for stage := range p.All() {
		if spec, _ := stage.Element.Property("location"); spec.IsTemplate && !storage.IsRemote(stage.Value("location")) {
			if root, _, found := strings.Cut(stage.Value("location"), nameField); found {
				roots = append(roots, root)
			}
		}
	}
	return roots
}

// namesFolder is where a config's cameras are remembered: in ${output}, or else beside their files.
func namesFolder(c *config.Config) string {
	for i := range c.Pipelines {
		for _, root := range nameRoots(&c.Pipelines[i]) {
			if folder := batch.Folder(c); folder != "" && !storage.IsRemote(folder) {
				return folder
			} else if template, err := output.ParseTemplate(root + nameField); err == nil {
				return filepath.Clean(template.Root())
			}
		}
	}
	return ""
}

// camera is a URL that is live, or is tried as a live input.
type camera struct {
	*inputs.Input
	pipeline *config.Pipeline
	entry    output.NamedCamera
	// settled is set once its name is its own, and not one that it got as any other input does.
	settled bool
}

func (c *camera) settle(name string) { c.Name, c.entry.Name, c.settled = name, name, true }

// naming gives the cameras of a config names that no other camera has, in any pipeline or run.
type naming struct {
	run     *Runner
	config  *config.Config
	folder  string
	cameras []*camera
	// stored are the folder's entries. known has those that count, and the cameras that are running.
	stored, known []output.NamedCamera
}

// recallCameras names the cameras that have had a name before. It takes nil for a listing that stays.
func (r *Runner) recallCameras(c *config.Config, tracks []*track, listings []*listing) *naming {
	n := &naming{run: r, config: c, folder: namesFolder(c)}
	for i, t := range tracks {
		p, found := &c.Pipelines[i], listings[i]
		if found == nil && t.edition != nil {
			found = t.listing
		}
		if found == nil || !p.TakesInputs() {
			continue
		}
		isLive := livePicker(p, found.Inputs)
		for _, in := range found.Inputs {
			if address.IsURL(in.Location) && isLive(in) && !t.finite[in.Key()] {
				entry := output.NamedCamera{Pipeline: p.Name, Name: in.Name, Source: in.Source(), Key: inputOf(in).cameraKey(), Unsigned: output.CameraKey(address.Unsigned(in.Location))}
				n.cameras = append(n.cameras, &camera{in, p, entry, in.Name != ""})
			}
		}
	}
	var names output.Names
	if n.folder != "" && n.cameras != nil {
		names, _ = output.ReadNames(n.folder) // nameNew warns of it
	}
	n.recall(names.Cameras)
	return n
}

func (n *naming) isListed(key string) bool {
	return slices.ContainsFunc(n.cameras, func(c *camera) bool { return c.entry.Key == key })
}

func (n *naming) recall(stored []output.NamedCamera) {
	n.stored, n.known = stored, slices.Clone(stored)
	for _, l := range n.run.lanes() {
		switch name := l.name; {
		case name == nil:
		case name.reserved && !n.isListed(name.Key): // a mistyped URL that is being corrected
			n.known = slices.DeleteFunc(n.known, func(e output.NamedCamera) bool { return e == name.NamedCamera })
		default:
			n.known = append(n.known, name.NamedCamera)
		}
	}
	for _, matches := range []func(own, known output.NamedCamera) bool{
		func(own, known output.NamedCamera) bool {
			return known.Key == own.Key && known.Pipeline == own.Pipeline
		},
		func(own, known output.NamedCamera) bool { return known.Key == own.Key && !n.isHeld(known.Name, own) },
		// The same URL, signed again.
		func(own, known output.NamedCamera) bool {
			return known.Unsigned == own.Unsigned && !n.isListed(known.Key) &&
				!slices.ContainsFunc(n.cameras, func(c *camera) bool { return c.settled && c.Name == known.Name && c.entry.Key != own.Key })
		},
	} {
		for _, c := range n.cameras {
			n.recallBy(c, matches)
		}
	}
}

func (n *naming) recallBy(c *camera, matches func(own, known output.NamedCamera) bool) {
	for _, known := range n.known {
		if !c.settled && matches(c.entry, known) && !n.isGivenIn(c.pipeline, known.Name) {
			c.settle(known.Name)
		}
	}
}

// isHeld reports whether a name is another camera's in the pipeline of this one.
func (n *naming) isHeld(name string, own output.NamedCamera) bool {
	return slices.ContainsFunc(n.known, func(e output.NamedCamera) bool {
		return e.Name == name && e.Pipeline == own.Pipeline && e.Key != own.Key
	})
}

func (n *naming) isGivenIn(p *config.Pipeline, name string) bool {
	return slices.ContainsFunc(n.cameras, func(c *camera) bool { return c.settled && c.pipeline == p && c.Name == name })
}

// nameNew names the other cameras, once all other inputs have their names, and has the folder remember them.
func (n *naming) nameNew(listings []*listing) map[*inputs.Input]*cameraName {
	names := map[*inputs.Input]*cameraName{}
	if n.folder != "" && slices.ContainsFunc(n.cameras, func(c *camera) bool { return !isAmong(n.stored, c.entry) }) {
		err := output.UpdateNames(n.folder, func(stored *output.Names) {
			n.recall(stored.Cameras) // another run may have named some meanwhile
			n.chooseAll(listings)
			for _, c := range n.cameras {
				if !isAmong(stored.Cameras, c.entry) && n.run.batch.Task.Takes(c.Name) {
					stored.Cameras = append(stored.Cameras, c.entry)
					names[c.Input] = &cameraName{NamedCamera: c.entry, folder: n.folder, reserved: true}
				}
			}
		})
		n.run.warnOfNames(err)
	}
	n.chooseAll(listings)
	for _, c := range n.cameras {
		names[c.Input] = cmp.Or(names[c.Input], &cameraName{NamedCamera: c.entry, folder: n.folder})
	}
	return names
}

// isAmong does not mind how the URL is signed.
func isAmong(entries []output.NamedCamera, own output.NamedCamera) bool {
	return slices.ContainsFunc(entries, func(e output.NamedCamera) bool {
		return e.Pipeline == own.Pipeline && e.Name == own.Name && (e.Key == own.Key || e.Unsigned == own.Unsigned)
	})
}

func (n *naming) chooseAll(listings []*listing) {
	if !slices.ContainsFunc(n.cameras, func(c *camera) bool { return !c.settled }) {
		return
	}
	// taken has the names that are not to be had, and owners the cameras that each name would suit.
	taken, owners, isCamera := map[string]bool{}, map[string][]string{}, map[*inputs.Input]bool{}
	suits := func(url, key string) {
		for _, name := range namesOf(url) {
			owners[name] = append(owners[name], key)
		}
	}
	for _, c := range n.cameras {
		isCamera[c.Input], taken[c.entry.Name] = true, true
		suits(c.Location, c.entry.Key)
	}
	for _, known := range n.known {
		taken[known.Name] = true
		suits(known.Source, known.Key)
	}
	for i, found := range listings {
		if p := &n.config.Pipelines[i]; !p.TakesInputs() {
			taken[p.Name] = true
		}
		for _, in := range found.Inputs {
			if !isCamera[in] {
				taken[in.Name] = true
			}
		}
	}
	n.leaveRecorded(taken)
	n.adoptOutput(taken)
	for _, c := range n.cameras {
		if !c.settled {
			c.settle(n.choose(c, taken, owners))
			taken[c.Name] = true
		}
	}
}

// leaveRecorded keeps the cameras from the names of recorded files, whose frames their limits would
// delete. A URL that has itself been recorded as a file keeps its name.
func (n *naming) leaveRecorded(taken map[string]bool) {
	names, err := n.run.batch.Names(batch.Folder(n.config), n.cameras[0].pipeline)
	if err != nil {
		n.run.warnOfNames(err)
		return
	}
	sources := names.Sources()
	for name := range sources {
		taken[name] = true
	}
	for _, c := range n.cameras {
		if !c.settled && sources[c.Name] == c.Identity() {
			c.settle(c.Name)
		}
	}
}

// adoptOutput lets a camera go on with output that no entry accounts for, under the name that any input
// would get. Where several new cameras could have written it, it is left alone. A URL that may be a
// file's keeps it even so, since the records have then given it the name.
func (n *naming) adoptOutput(taken map[string]bool) {
	var heirs []*camera
	for _, c := range n.cameras {
		rivals := n.cameras
		if !surelyLive(c.pipeline, c.Location) {
			rivals = heirs
		}
		if !c.settled && !taken[c.Name] && hasOutput(c.pipeline, c.Name) && !slices.ContainsFunc(rivals, c.contendsWith) {
			heirs = append(heirs, c)
		}
	}
	for _, c := range heirs {
		c.settle(c.Name)
		taken[c.Name] = true
	}
}

// contendsWith reports whether another new camera would have written in the same place.
func (c *camera) contendsWith(other *camera) bool {
	return !other.settled && other.entry.Key != c.entry.Key && c.Name == output.NameOf(other.Location) &&
		slices.ContainsFunc(nameRoots(c.pipeline), func(root string) bool { return slices.Contains(nameRoots(other.pipeline), root) })
}

// choose takes the name that the camera has in another pipeline, or the plainest that would suit no other camera.
func (n *naming) choose(c *camera, taken map[string]bool, owners map[string][]string) string {
	for _, other := range n.cameras {
		if other.settled && other.entry.Key == c.entry.Key && !n.isGivenIn(c.pipeline, other.Name) && !n.isHeld(other.Name, c.entry) {
			return other.Name
		}
	}
	isFree := func(name string) bool { return !taken[name] && !hasOutput(c.pipeline, name) }
	names := namesOf(c.Location)
	for _, name := range names {
		if isFree(name) && !slices.ContainsFunc(owners[name], func(key string) bool { return key != c.entry.Key }) {
			return name
		}
	}
	plainest := output.NameOf(c.Location)
	if names != nil {
		plainest = names[0]
	}
	name := plainest
	for repeat := 2; !isFree(name); repeat++ {
		name = fmt.Sprint(plainest, "-", repeat)
	}
	return name
}

func hasOutput(p *config.Pipeline, name string) bool {
	for stage := range p.All() {
		if play.IsFramesink(stage) && output.HasOutput(stage.Value("location"), name) {
			return true
		}
	}
	return false
}

// confirmName keeps a camera's name for good once it has given a frame. Another run may have released it.
func (l *lane) confirmName() {
	name := l.name
	if name == nil || name.confirmed || name.folder == "" || l.counts().Frames == 0 {
		return
	}
	name.reserved, name.confirmed = false, true
	l.run.draining.Go(func() {
		if stored, err := output.ReadNames(name.folder); err == nil && !isAmong(stored.Cameras, name.NamedCamera) {
			l.run.warnOfNames(output.UpdateNames(name.folder, func(stored *output.Names) {
				stored.Cameras = append(stored.Cameras, name.NamedCamera)
			}))
		}
	})
}

// releaseName frees the name of a URL that has given no live frame, as it may be mistyped, or a file's.
func (r *Runner) releaseName(name *cameraName) {
	if name == nil || !name.reserved {
		return
	}
	name.reserved = false
	// A name that stays reserved does no harm.
	_ = output.UpdateNames(name.folder, func(stored *output.Names) {
		stored.Cameras = slices.DeleteFunc(stored.Cameras, func(e output.NamedCamera) bool { return e == name.NamedCamera })
	})
}

func (r *Runner) warnOfNames(err error) {
	if err != nil {
		r.log.line("warning: the cameras' names cannot be remembered, so another run could give one to another camera: " + shown(err.Error()))
	}
}
