package records

import (
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/output"
)

// This file and change.go decide what a run may skip, write over and remove. They only
// compute: examine.go gathers the facts, and commit.go and replace.go carry the decisions out.

// Likeness is how a source compares with the one that a record was made from.
type Likeness uint8

// The likenesses.
const (
	Same Likeness = iota
	// Changed is a file that has grown, or one of which too little is known to call it the same.
	Changed
	Different
)

// Earlier is a record of output under an input's name, at one of the locations that the input is written to.
type Earlier struct {
	Key
	Source   string
	Likeness Likeness
	HasFiles bool
	Shards   []string
	// Current says that it is done, with the stages and labels that the input has now, and that its files are there.
	Current bool
}

// Listed is an input of a run.
type Listed struct {
	Earlier []Earlier
	// Again asks for it to be done even if it is complete.
	Again bool
}

// Step is what becomes of an input. With neither Skip nor a Refusal, it is done.
type Step struct {
	Skip    bool
	Refusal error
	// Replaces are the records that lose their output at its locations, once its own is whole.
	Replaces []Key
}

// Decide returns the step for one input. With force, it may replace the output of another video.
func Decide(in Listed, force bool) (step Step) {
	if !in.Again && slices.ContainsFunc(in.Earlier, func(e Earlier) bool { return e.Current && e.Likeness == Same }) {
		return Step{Skip: true}
	}
	for _, e := range in.Earlier {
		if e.Likeness == Different && e.HasFiles && !force {
			return Step{Refusal: fmt.Errorf("the output named %q was made from another video, which was at %s; "+
				"to keep both, give this one another path or name, or another output folder; to replace it, run this one with --force", e.Name, e.Source)}
		}
		step.Replaces = append(step.Replaces, e.Key)
	}
	return step
}

// Plan returns the step for each input. One that is complete is redone if another in its shard is,
// so that the shards stay full and in the order of the inputs.
func Plan(listed []Listed, force bool) []Step {
	steps, redone := make([]Step, len(listed)), map[string]bool{}
	for i, in := range listed {
		if steps[i] = Decide(in, force); steps[i].Replaces != nil {
			for _, e := range in.Earlier {
				for _, shard := range e.Shards {
					redone[shard] = true
				}
			}
		}
	}
	inRedoneShard := func(e Earlier) bool {
		return slices.ContainsFunc(e.Shards, func(shard string) bool { return redone[shard] })
	}
	for i, in := range listed {
		if steps[i].Skip && slices.ContainsFunc(in.Earlier, inRedoneShard) {
			in.Again = true
			steps[i] = Decide(in, force)
		}
	}
	return steps
}

// occupant is whose file is at a path.
type occupant uint8

const (
	// user is for a file that is in no record.
	user occupant = iota
	listedInput
	// replaced is earlier output of the input that wants the path, which this run is to replace.
	replaced
	// otherOutput is the record of another input, and keptOutput one that this job has listed and is not redoing.
	otherOutput
	keptOutput
)

// Refusal is why an input may not write to a path. The run goes on with the others.
type Refusal struct{ error }

// mayWriteOver decides on a path that holds a file. Owner is the name in the record that has it.
func mayWriteOver(path string, there occupant, owner Text, update, force bool) error {
	switch {
	case there == listedInput:
		return Refusal{errors.New(path + " is an input, and would be replaced; write to another folder, or under another name")}
	case there == replaced || update:
		return nil
	case there == keptOutput:
		return Refusal{output.WrittenTwice(path)}
	case force:
		return nil
	case there == otherOutput:
		return Refusal{fmt.Errorf("%s is the output of %q; put {name} in the location or write to another folder, or add --force to replace that output", path, owner)}
	}
	return Refusal{errors.New(path + " exists, and is in no record of framepipe's; move it or write to another folder, or add --force to replace it")}
}

// mayKeep decides on what an input has given. Only a whole output takes the place of files that exist.
func mayKeep(replacesFiles, failed, gaveFrames bool) bool {
	return !replacesFiles || !failed && gaveFrames
}
