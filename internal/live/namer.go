package live

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output/rolling"
	"github.com/framepipe/framepipe/internal/report"
)

// Namer gives the cameras of a config names that no other camera has had, in any pipeline or run.
// Otherwise one camera's retention could delete another's frames.
//
// Add the cameras, Recall the names that they have had, give every input that is still
// without a name its default one, and then Assign the names of the new cameras.
type Namer struct {
	Config *config.Config
	// RecordsFolder is where the config's records are, if anywhere.
	RecordsFolder string
	// Recorded returns the identity of the file that each name belongs to in those records.
	Recorded func(*config.Pipeline) (map[string]string, error)
	// Running are the inputs of the config before.
	Running []*Input
	// Takes reports whether an input belongs to this task of a split job.
	Takes func(name string) bool
	Log   *report.Log

	folder  string
	cameras []*camera
	// stored are the entries of the names file. known has those that still count, and those of the running cameras.
	stored, known []rolling.NamedCamera
}

// camera is a URL that is tried as a live input.
type camera struct {
	*inputs.Input
	pipeline *config.Pipeline
	entry    rolling.NamedCamera
	// settled is set once its name is final, and not just the default that any input gets.
	settled bool
}

func (c *camera) settle(name string) { c.Name, c.entry.Name, c.settled = name, name, true }

// Add adds a live input, with its own pipeline, unless it is not a URL. One that already has a name keeps it.
func (n *Namer) Add(p *config.Pipeline, in *inputs.Input) {
	if address.IsURL(in.Location) {
		entry := rolling.NamedCamera{
			Pipeline: p.Name, Name: in.Name, Source: in.Source(),
			Key: rolling.CameraKey(address.WithoutLogin(in.Location)), Unsigned: rolling.CameraKey(address.Unsigned(in.Location)),
		}
		n.cameras = append(n.cameras, &camera{in, p, entry, in.Name != ""})
	}
}

// Recall names the cameras that have had a name before.
func (n *Namer) Recall() {
	var names rolling.Names
	n.folder = namesFolder(n.Config, n.RecordsFolder)
	if n.folder != "" && n.cameras != nil {
		names, _ = rolling.ReadNames(n.folder) // Assign warns if the file is unreadable
	}
	n.recall(names.Cameras)
}

func (n *Namer) recall(stored []rolling.NamedCamera) {
	n.stored, n.known = stored, slices.Clone(stored)
	for _, in := range n.Running {
		switch name := in.name; {
		case name == nil:
		case name.reserved && !n.isListed(name.entry.Key): // a mistyped URL is being corrected, so its name is free
			n.known = slices.DeleteFunc(n.known, func(e rolling.NamedCamera) bool { return e == name.entry })
		default:
			n.known = append(n.known, name.entry)
		}
	}
	// The same URL in the same pipeline.
	n.recallBy(func(own, known rolling.NamedCamera) bool {
		return known.Key == own.Key && known.Pipeline == own.Pipeline
	})
	// The same URL in another pipeline.
	n.recallBy(func(own, known rolling.NamedCamera) bool {
		return known.Key == own.Key && !n.belongsToOther(known.Name, own)
	})
	// The same URL with a new signature.
	n.recallBy(func(own, known rolling.NamedCamera) bool {
		return known.Unsigned == own.Unsigned && !n.isListed(known.Key) &&
			!slices.ContainsFunc(n.cameras, func(c *camera) bool { return c.settled && c.Name == known.Name && c.entry.Key != own.Key })
	})
}

func (n *Namer) recallBy(matches func(own, known rolling.NamedCamera) bool) {
	for _, c := range n.cameras {
		for _, known := range n.known {
			if !c.settled && matches(c.entry, known) && !n.isUsedIn(c.pipeline, known.Name) {
				c.settle(known.Name)
			}
		}
	}
}

func (n *Namer) isListed(key string) bool {
	return slices.ContainsFunc(n.cameras, func(c *camera) bool { return c.entry.Key == key })
}

// belongsToOther reports whether a name is known to be another camera's, in the pipeline of this one.
func (n *Namer) belongsToOther(name string, own rolling.NamedCamera) bool {
	return slices.ContainsFunc(n.known, func(e rolling.NamedCamera) bool {
		return e.Name == name && e.Pipeline == own.Pipeline && e.Key != own.Key
	})
}

func (n *Namer) isUsedIn(p *config.Pipeline, name string) bool {
	return slices.ContainsFunc(n.cameras, func(c *camera) bool { return c.settled && c.pipeline.Name == p.Name && c.Name == name })
}

// Assign names the new cameras and reserves their names in the names file. It takes the inputs of
// every pipeline, and returns the entries of all cameras.
func (n *Namer) Assign(listed [][]*inputs.Input) map[*inputs.Input]*Name {
	names := map[*inputs.Input]*Name{}
	if n.folder != "" && slices.ContainsFunc(n.cameras, func(c *camera) bool { return !hasEntry(n.stored, c.entry) }) {
		warnOfNames(n.Log, rolling.UpdateNames(n.folder, func(stored *rolling.Names) {
			n.recall(stored.Cameras) // another run may have named some in the meantime
			n.chooseAll(listed)
			for _, c := range n.cameras {
				if !hasEntry(stored.Cameras, c.entry) && n.Takes(c.Name) {
					stored.Cameras = append(stored.Cameras, c.entry)
					names[c.Input] = &Name{entry: c.entry, folder: n.folder, reserved: true}
				}
			}
		}))
	}
	n.chooseAll(listed)
	for _, c := range n.cameras {
		names[c.Input] = cmp.Or(names[c.Input], &Name{entry: c.entry, folder: n.folder})
	}
	return names
}

func (n *Namer) chooseAll(listed [][]*inputs.Input) {
	if !slices.ContainsFunc(n.cameras, func(c *camera) bool { return !c.settled }) {
		return
	}
	// suitors has, for each name, the keys of the cameras whose URLs suggest it.
	taken, suitors, isCamera := map[string]bool{}, map[string][]string{}, map[*inputs.Input]bool{}
	addSuitor := func(url, key string) {
		for _, name := range candidateNames(url) {
			suitors[name] = append(suitors[name], key)
		}
	}
	for _, c := range n.cameras {
		isCamera[c.Input], taken[c.entry.Name] = true, true
		addSuitor(c.Location, c.entry.Key)
	}
	for _, known := range n.known {
		taken[known.Name] = true
		addSuitor(known.Source, known.Key)
	}
	for i, ofPipeline := range listed {
		if p := &n.Config.Pipelines[i]; !p.ListsInputs() {
			taken[p.Name] = true
		}
		for _, in := range ofPipeline {
			if !isCamera[in] {
				taken[in.Name] = true
			}
		}
	}
	n.avoidRecorded(taken)
	n.adoptOutput(taken)
	for _, c := range n.cameras {
		if !c.settled {
			c.settle(n.choose(c, taken, suitors))
			taken[c.Name] = true
		}
	}
}

// avoidRecorded keeps the cameras from the names of recorded files, whose frames their
// retention would delete. A URL that was itself recorded as a file keeps its name.
func (n *Namer) avoidRecorded(taken map[string]bool) {
	sources, err := n.Recorded(n.cameras[0].pipeline)
	warnOfNames(n.Log, err)
	for name := range sources {
		taken[name] = true
	}
	for _, c := range n.cameras {
		if !c.settled && sources[c.Name] == c.Identity() {
			c.settle(c.Name)
		}
	}
}

// adoptOutput lets a new camera keep its default name where there is output under that name which
// no entry accounts for. If several new cameras could have written it, none does. A URL that may
// be a file's adopts it even then, because the records have given it the name.
func (n *Namer) adoptOutput(taken map[string]bool) {
	var adopters []*camera
	for _, c := range n.cameras {
		rivals := n.cameras
		if !IsCertain(c.pipeline, c.Location) {
			rivals = adopters
		}
		if !c.settled && !taken[c.Name] && hasOutput(c.pipeline, c.Name) && !slices.ContainsFunc(rivals, c.collidesWith) {
			adopters = append(adopters, c)
		}
	}
	for _, c := range adopters {
		c.settle(c.Name)
		taken[c.Name] = true
	}
}

// collidesWith reports whether another new camera would by default have written in the same place.
func (c *camera) collidesWith(other *camera) bool {
	return !other.settled && other.entry.Key != c.entry.Key && c.Name == address.Name(other.Location) &&
		slices.ContainsFunc(nameRoots(c.pipeline), func(root string) bool { return slices.Contains(nameRoots(other.pipeline), root) })
}

// choose returns the name that the camera has in another pipeline, or else the shortest that suits no other camera.
func (n *Namer) choose(c *camera, taken map[string]bool, suitors map[string][]string) string {
	for _, other := range n.cameras {
		if other.settled && other.entry.Key == c.entry.Key && !n.isUsedIn(c.pipeline, other.Name) && !n.belongsToOther(other.Name, c.entry) {
			return other.Name
		}
	}
	isFree := func(name string) bool { return !taken[name] && !hasOutput(c.pipeline, name) }
	names := candidateNames(c.Location)
	for _, name := range names {
		if isFree(name) && !slices.ContainsFunc(suitors[name], func(key string) bool { return key != c.entry.Key }) {
			return name
		}
	}
	shortest := address.Name(c.Location)
	if names != nil {
		shortest = names[0]
	}
	name := shortest
	for repeat := 2; !isFree(name); repeat++ {
		name = fmt.Sprint(shortest, "-", repeat)
	}
	return name
}

func hasOutput(p *config.Pipeline, name string) bool {
	for _, settings := range p.Outputs() {
		if rolling.HasOutput(settings.Location, name) {
			return true
		}
	}
	return false
}
