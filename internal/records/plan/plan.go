// Package plan decides what a run may skip, overwrite and remove. It only computes: package index
// supplies the facts, and package store carries the decisions out.
package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
)

// Match is how a source compares with the one that a record was made from.
type Match uint8

// The matches.
const (
	Same Match = iota
	// Changed is a file that has grown, or one of which too little is known to call it the same.
	Changed
	Different
)

// Prior is recorded output under an input's name, at a location that the input is written to.
type Prior struct {
	records.Key
	Source   string
	Match    Match
	HasFiles bool
	Shards   []string
	// Current means that it was finished with the input's present stages and labels, and that its files exist.
	Current bool
}

// Input is what is known of one input of a run.
type Input struct {
	Prior []Prior
	// Redo asks for it to be processed even if it is complete.
	Redo bool
}

// Step is what happens to an input. With neither Skip nor a Refusal, it is processed.
type Step struct {
	Skip    bool
	Refusal error
	// Replaces are the records that lose their output at the input's locations once its own output is complete.
	Replaces []records.Key
}

// Decide returns the step for one input. With force, it may replace the output of another video.
func Decide(in Input, force bool) (step Step) {
	if !in.Redo && slices.ContainsFunc(in.Prior, func(p Prior) bool { return p.Current && p.Match == Same }) {
		return Step{Skip: true}
	}
	for _, p := range in.Prior {
		if p.Match == Different && p.HasFiles && !force {
			return Step{Refusal: fmt.Errorf("the output named %q was made from another video, which was at %s; "+
				"to keep both, give this one another path or name, or another output folder; to replace it, run this one with --force", p.Name, p.Source)}
		}
		step.Replaces = append(step.Replaces, p.Key)
	}
	return step
}

// DecideAll returns the step for each input. A complete input is redone if another one in its shard is,
// so that the shards stay full and in the order of the inputs.
func DecideAll(all []Input, force bool) []Step {
	steps, redone := make([]Step, len(all)), map[string]bool{}
	for i, in := range all {
		steps[i] = Decide(in, force)
		for _, p := range in.Prior {
			for _, shard := range p.Shards {
				redone[shard] = redone[shard] || steps[i].Replaces != nil
			}
		}
	}
	inRedoneShard := func(p Prior) bool {
		return slices.ContainsFunc(p.Shards, func(shard string) bool { return redone[shard] })
	}
	for i, in := range all {
		if steps[i].Skip && slices.ContainsFunc(in.Prior, inRedoneShard) {
			in.Redo = true
			steps[i] = Decide(in, force)
		}
	}
	return steps
}

// Occupant is the kind of file that is at a path which an input wants to write.
type Occupant uint8

// The occupants.
const (
	// Unrecorded is a file that is in no record, and so may be the user's own.
	Unrecorded Occupant = iota
	// InputFile is one of the job's inputs.
	InputFile
	// StaleOutput is earlier output of the same input, which this run is replacing.
	StaleOutput
	// OtherOutput is the output of another input.
	OtherOutput
	// KeptOutput is the output of another input of this job, which is not being redone.
	KeptOutput
)

// Refusal is why an input may not write to a path. The run goes on with the other inputs.
type Refusal struct{ error }

// MayOverwrite returns a Refusal unless the file at a path may be replaced. Owner names the input whose output it is.
func MayOverwrite(path string, there Occupant, owner records.Text, update, force bool) error {
	switch {
	case there == InputFile:
		return Refusal{errors.New(path + " is an input, and would be replaced; write to another folder, or under another name")}
	case there == StaleOutput || update:
		return nil
	case there == KeptOutput:
		return Refusal{output.WrittenTwice(path)}
	case force:
		return nil
	case there == OtherOutput:
		return Refusal{fmt.Errorf("%s is the output of %q; put {name} in the location or write to another folder, or add --force to replace that output", path, owner)}
	}
	return Refusal{errors.New(path + " exists, and is in no record of framepipe's; move it or write to another folder, or add --force to replace it")}
}

// MayKeep reports whether an input's output is to be committed. Only complete output may replace existing files.
func MayKeep(replacesFiles, failed, gaveFrames bool) bool {
	return !replacesFiles || !failed && gaveFrames
}
