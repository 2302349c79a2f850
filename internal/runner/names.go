package runner

import (
	"slices"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/store"
)

// remembered is what an output folder knows, if there is one.
func (r *Runner) remembered(output string) store.Names {
	if output == "" || storage.IsRemote(output) {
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
			cameras = append(cameras, store.NamedCamera{Pipeline: t.Name, Name: in.Name, Source: in.Source, Key: in.cameraKey()})
			collide = collide || in.listed.Renamed()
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
