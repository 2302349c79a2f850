package runner

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/store"
)

// name gives each input a name of its own, and returns all the names in use by key.
// An input keeps the name that it has had. So do a file that has begun and a camera
// that the output folder remembers, listed or not.
//
// A name is the input's relative path without the extension. A newcomer whose name is
// taken keeps its extension, and if need be gets a hash of its path.
func (t *track) name(inputs []input, remembered []store.NamedCamera) map[string]string {
	names, taken := map[string]string{}, map[string]bool{}
	for _, camera := range remembered {
		taken[camera.Name] = true
	}
	keep := func(key string) {
		if name, known := t.names[key]; known {
			names[key], taken[name] = name, true
		}
	}
	if t.edition != nil {
		for key := range t.begun {
			keep(key)
		}
		for _, in := range inputs {
			keep(in.key)
		}
	}
	for i := range inputs {
		in := &inputs[i]
		if in.err != nil || in.Name != "" {
			continue
		}
		if in.Name = names[in.key]; in.Name == "" {
			in.Name = newName(*in, remembered, taken)
		}
		names[in.key], taken[in.Name] = in.Name, true
	}
	return names
}

func newName(in input, remembered []store.NamedCamera, taken map[string]bool) string {
	if address.IsURL(in.location) {
		key := store.CameraKey(in.key)
		if i := slices.IndexFunc(remembered, func(c store.NamedCamera) bool { return c.Key == key }); i >= 0 {
			return remembered[i].Name
		}
	}
	for _, name := range []string{in.stem, in.relative} {
		if !taken[name] {
			return name
		}
	}
	hash := sha256.Sum256([]byte(in.key))
	return fmt.Sprintf("%s-%x", in.stem, hash[:6])
}

// remembered is what an output folder knows, if there is one.
func (r *Runner) remembered(output string) store.Names {
	if output == "" {
		return store.Names{}
	}
	names, err := store.ReadNames(output)
	if err != nil {
		r.log.line("warning: cameras may not get the names that they had: " + shown(err.Error()))
	}
	return names
}

// rememberedNames returns the cameras of a pipeline that the output folder knows.
func (r *Runner) rememberedNames(pipeline, output string) []store.NamedCamera {
	return slices.DeleteFunc(r.remembered(output).Cameras, func(camera store.NamedCamera) bool { return camera.Pipeline != pipeline })
}

// rememberNames records a track's cameras if their names depend on each other. With
// others listed, a later run would otherwise give one the output of another.
func (r *Runner) rememberNames(t *track) {
	var cameras []store.NamedCamera
	var collide bool
	for _, l := range t.lanes {
		if in := l.input; address.IsURL(in.location) {
			cameras = append(cameras, store.NamedCamera{Pipeline: t.Name, Name: in.Name, Source: in.Source, Key: store.CameraKey(in.key)})
			collide = collide || in.Name != in.stem
		}
	}
	if !collide {
		return
	}
	const risk = "cameras whose URLs end alike are named by their order, so keep to it: "
	if r.config.Output == "" {
		r.log.line("warning: " + risk + "the config has no ${output} in which to remember them")
	} else if err := store.Remember(r.config.Output, cameras); err != nil {
		r.log.line("warning: " + risk + shown(err.Error()))
	}
}
