package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/property"
)

// loader makes a Config of a document's nodes.
type loader struct {
	document.Reader
	catalog    []property.Element
	variables  variables
	stageCount int
}

// ManifestKey is the config's switch for the manifest.
var ManifestKey = property.Spec{Name: "manifest", Help: "Whether the records list every frame that is written", Kind: property.KindBool, Default: "true"}

const maxVariables = 1000

var errOutputUnused = errors.New("the command line sets ${output}, which the config does not use, so nothing would be written there; " +
	"start a sink's location with ${output}/, or leave out -o")

func (l *loader) config(root *yaml.Node, overrides Overrides) *Config {
	fields := l.Fields(root, "a config", "version", "vars", ManifestKey.Name, "pipelines")
	if node := fields["version"]; node != nil {
		if version, ok := l.Scalar(node, "version"); ok && version != "1" {
			l.ReportAt(node, fmt.Sprintf("version %s is not known; this release reads version 1", version))
		}
	}
	l.variables.byName = map[string]*variable{}
	if node := fields["vars"]; node != nil {
		for i, e := range l.Mapping(node, "vars") {
			if i == maxVariables {
				l.Refuse(e.Key, fmt.Sprintf("a config may have at most %d variables; split it", maxVariables))
				break
			}
			text, _ := l.Scalar(e.Value, e.Key.Value)
			l.variables.byName[e.Key.Value] = &variable{text: text, expanded: map[bool]expansion{}}
		}
	}
	undeclared := l.giveVariables(overrides.Vars)

	config := &Config{}
	noManifest := fields[ManifestKey.Name] != nil && l.setting(fields[ManifestKey.Name], ManifestKey) == "false"
	if node := fields["pipelines"]; node != nil {
		for _, e := range l.Mapping(node, "pipelines") {
			if l.Stopped {
				break
			}
			p := l.pipeline(e)
			if noManifest {
				p.leaveOutOfManifest()
			}
			config.Pipelines = append(config.Pipelines, p)
		}
	}
	if len(config.Pipelines) == 0 && l.Reports == 0 {
		l.ReportAt(root, "the config has no pipelines; add one under the key pipelines")
	}
	// A --set may be the only use of a variable.
	l.override(config, overrides)
	if output := l.variables.byName[OutputVariable]; output != nil && output.used {
		config.Output, _ = l.variables.lookup(OutputVariable, false)
	} else if output != nil && output.given && l.Reports == 0 {
		l.Report(l.Path, errOutputUnused)
	}
	for _, name := range undeclared {
		if !l.variables.byName[name].used && l.Reports == 0 {
			l.Report(l.Path, fmt.Errorf("the command line sets ${%s}, which the config does not use", name))
		}
	}
	return config
}

// setting parses the value of a top-level key.
func (l *loader) setting(node *yaml.Node, spec property.Spec) string {
	text, ok := l.text(node, spec.Name)
	if !ok {
		return ""
	}
	parsed, err := spec.Parse(text)
	if err != nil {
		l.Report(l.Place(node), err)
	}
	return parsed
}

// leaveOutOfManifest changes the default of each sink that writes frames, which may still set its own.
func (p *Pipeline) leaveOutOfManifest() {
	for stage := range p.All() {
		if stage.WritesFrames() && !stage.Sets(ManifestKey.Name) {
			stage.Values = append(stage.Values, property.Value{Name: ManifestKey.Name, Text: "false"})
		}
	}
}

// giveVariables applies the command line's --var, and returns the names that the config does not declare.
func (l *loader) giveVariables(assignments []string) (undeclared []string) {
	for _, assignment := range assignments {
		name, text, found := strings.Cut(assignment, "=")
		if !found || address.IsURL(name) {
			l.Report("--var "+address.Redact(assignment), errors.New("write it as NAME=VALUE"))
			continue
		}
		if l.variables.byName[name] == nil {
			undeclared = append(undeclared, name)
		}
		l.variables.byName[name] = &variable{text: text, given: true, expanded: map[bool]expansion{}}
	}
	return undeclared
}

func (l *loader) pipeline(e document.Entry) Pipeline {
	p := Pipeline{Name: e.Key.Value, Place: l.Place(e.Key), catalog: l.catalog}
	if err := checkName("pipeline", p.Name); err != nil {
		l.Report(p.Place, err)
	}
	before := l.Reports
	fields := l.Fields(e.Value, "a pipeline", "inputs", "stages", "launch")
	switch stages, launch := fields["stages"], fields["launch"]; {
	case stages != nil && launch != nil:
		l.ReportAt(launch, "a pipeline has either stages or launch; remove one")
	case stages != nil:
		p.Stages = l.stages(stages, "stages must be a list, with a dash before each stage")
	case launch != nil:
		p.Stages = l.launch(launch)
	}
	if len(p.Stages) == 0 && l.Reports == before {
		l.Report(p.Place, fmt.Errorf("the pipeline %q has no stages; list them, from a source to a sink", p.Name))
	}
	if node := fields["inputs"]; node != nil {
		p.Inputs, p.inputsPlace = l.inputs(node), l.Place(node)
	}
	l.nameStages(&p)
	return p
}

// hasOwnSource reports whether the pipeline surely starts with a source that reads no inputs.
func (p *Pipeline) hasOwnSource() bool {
	return len(p.Stages) > 0 && (p.Stages[0].OwnInput || p.Stages[0].Element.Stock && p.Stages[0].Element.Takes == "")
}

// readsNoInputs explains why a pipeline that hasOwnSource cannot be given inputs.
func (p *Pipeline) readsNoInputs(ifStock string) error {
	if source := p.Stages[0]; source.OwnInput {
		return fmt.Errorf("%s has a location of its own, so it reads no inputs; leave out the inputs, or its location", source.Element.Name)
	}
	return errors.New(ifStock)
}

func (l *loader) inputs(node *yaml.Node) (entries []inputs.Entry) {
	items := []*yaml.Node{node}
	if document.Target(node).Kind != yaml.ScalarNode || document.IsNull(node) {
		items = l.List(node, "inputs must be a list")
	}
	for _, item := range items {
		if document.Target(item).Kind == yaml.MappingNode {
			entries = append(entries, l.inlineRow(item)...)
			continue
		}
		switch location, ok := l.text(item, "an input"); {
		case !ok:
		case location == "":
			l.ReportAt(item, "an input is empty; use . for the config's folder")
		case location == "@":
			l.ReportAt(item, "@ needs a list or a table after it, as in @clips.csv")
		default:
			entries = append(entries, inputs.Entry{Location: l.input(location)})
		}
	}
	return entries
}

// input makes a location relative to the config. The @ of a list stays in front, unless it is part of a file's name.
func (l *loader) input(location string) string {
	if list, isList := strings.CutPrefix(location, "@"); isList {
		if _, err := os.Lstat(l.besideConfig(location)); err != nil {
			return "@" + l.besideConfig(list)
		}
	}
	location = l.besideConfig(location)
	if strings.HasPrefix(location, "@") {
		return "./" + location
	}
	return location
}

func (l *loader) besideConfig(location string) string {
	if address.IsURL(location) || filepath.IsAbs(location) || location == address.Stdin {
		return location
	}
	joined := address.OfFile(filepath.Join(filepath.Dir(l.Path), location))
	if strings.HasSuffix(location, "*/") { // a glob for folders only
		joined += "/"
	}
	return joined
}

// text is like expanded, but refuses ${row.x}.
func (l *loader) text(node *yaml.Node, what string) (string, bool) {
	text, ok := l.expanded(node, what, false)
	if ok && readsRow(text) {
		l.Report(l.Place(node), errNoRowHere)
		return "", false
	}
	return text, ok
}

// expanded returns a scalar with its variables expanded.
func (l *loader) expanded(node *yaml.Node, what string, isTemplate bool) (string, bool) {
	text, ok := l.Scalar(node, what)
	if !ok {
		return "", false
	}
	text, err := l.variables.expand(text, isTemplate)
	if err != nil {
		l.Report(l.Place(node), err)
		l.Stopped = l.Stopped || errors.Is(err, errTooMuchText)
	}
	return text, err == nil
}
