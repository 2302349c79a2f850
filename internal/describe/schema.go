package describe

import (
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/property"
)

type (
	schema  = jsonschema.Schema
	schemas = map[string]*schema
)

func ref(name string) *schema { return &schema{Ref: "#/definitions/" + name} }

func scalar(description string) *schema {
	return &schema{Description: description, Types: []string{"string", "number", "boolean"}}
}

const mergeKey = "^<<$"

// object takes only those keys, YAML's merge key, and keys that match the patterns.
func object(description string, properties schemas, patterns ...string) *schema {
	s := &schema{
		Description: description, Type: "object", Properties: properties,
		PatternProperties: schemas{mergeKey: {}}, AdditionalProperties: &schema{Not: &schema{}},
	}
	for _, pattern := range patterns {
		s.PatternProperties[pattern] = &schema{}
	}
	return s
}

// Schema returns the JSON Schema of a config, in draft 7, which all editors read. It checks the
// properties of those elements, and lets any other element pass.
func Schema(elements []property.Element) *jsonschema.Schema {
	const extension = "^" + document.ExtensionPrefix
	pipeline := object("A source, and the stages that its frames go through", schemas{
		"inputs": {
			Description: "Files, folders, globs, URLs, @list.txt, @table.csv, @table.jsonl and inline rows. Relative paths start at the config's folder",
			Types:       []string{"array", "string", "number", "null"}, Items: &schema{AnyOf: []*schema{scalar(""), {
				Description: "A row, as of a table. Its other keys are labels, which the stages read as ${row.x}",
				Type:        "object", MinProperties: new(1),
				Properties: schemas{"path": scalar("The file or URL"), "name": {Description: "The input's {name}"}},
			}}},
		},
		// Draft 7 ignores whatever stands beside a reference, hence the allOf.
		"stages": {Description: "The elements, from a source to a sink or a tee", AllOf: []*schema{ref("stages")}},
		"launch": {
			Description: "A gst-launch description, in place of stages", Type: "string", MinLength: new(1),
			Examples: []any{"nvdecsrc ! colorconv ! nvjpegenc ! framesink location=${output}/{name}/{frame:06}.jpg"},
		},
	}, extension)
	pipeline.AnyOf = []*schema{{Required: []string{"stages"}}, {Required: []string{"launch"}}, {Required: []string{"<<"}}}
	pipeline.Not = &schema{Required: []string{"stages", "launch"}}

	root := object("The pipelines that 'pipeline run' runs", schemas{
		"version": {Description: "The version of the config language", Enum: []any{1, "1"}},
		"vars": {
			Description: "Defaults for variables. ${x} reads one, ${env:X} the environment, and ${row.x} a column of an input table",
			Types:       []string{"object", "null"}, AdditionalProperties: scalar(""), PatternProperties: schemas{mergeKey: {}},
			Properties: schemas{config.OutputVariable: scalar("The output folder or s3:// URL, which -o sets")},
		},
		config.ManifestKey.Name: valueSchema(config.ManifestKey),
		"pipelines": {
			Description: "The pipelines by name, which run side by side",
			Type:        "object", MinProperties: new(1), AdditionalProperties: pipeline, PatternProperties: schemas{mergeKey: {}},
		},
	}, extension)
	root.Schema, root.Title, root.Required = "http://json-schema.org/draft-07/schema#", "framepipe config", []string{"pipelines"}
	root.Definitions = schemas{}
	root.Definitions["stages"] = &schema{Type: "array", MinItems: new(1), Items: stageSchema(elements, root.Definitions)}
	return root
}

const nameHelp = "The stage's name, for --set, the logs and the live view"

// stageSchema adds a definition for each element.
func stageSchema(elements []property.Element, definitions schemas) *schema {
	keyed := object("", schemas{
		"name":      scalar(nameHelp),
		config.Tee:  {Description: config.TeeSummary, Type: "array", MinItems: new(1), Items: ref("stages")},
		config.Caps: {Description: config.CapsSummary, Type: "string", MinLength: new(1), Examples: []any{"video/x-raw,format=RGB"}},
	})
	keyed.AdditionalProperties = &schema{Description: "Any installed GStreamer element", Types: []string{"object", "null"}}
	keyed.MinProperties = new(1)
	// One element, and perhaps a name beside it.
	keyed.AnyOf = []*schema{
		{MaxProperties: new(1), Not: &schema{Required: []string{"name"}}},
		{MinProperties: new(2), MaxProperties: new(2), Required: []string{"name"}},
		{Required: []string{"<<"}},
	}

	bare := []*schema{{Type: "string", MinLength: new(1), Not: &schema{Enum: []any{config.Tee, config.Caps}}}}
	for _, element := range elements {
		if keyed.Properties[element.Name] != nil {
			continue
		}
		definition := "element-" + element.Name
		definitions[definition] = elementSchema(element)
		keyed.Properties[element.Name] = ref(definition)
		if element.Factory != element.Name { // a pattern, so that editors do not offer both
			keyed.PatternProperties["^"+element.Factory+"$"] = ref(definition)
		}
		bare = append(bare, &schema{Description: element.Summary, Enum: []any{element.Name}})
	}
	return &schema{AnyOf: append(bare, keyed)}
}

func elementSchema(element property.Element) *schema {
	s := object(element.Summary, schemas{"name": scalar(nameHelp)})
	s.Type, s.Types = "", []string{"object", "null"}
	for _, spec := range config.Settable(element) {
		s.Properties[spec.Name] = valueSchema(spec)
	}
	return s
}
