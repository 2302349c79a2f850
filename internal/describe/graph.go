package describe

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/framepipe/framepipe/internal/config"
)

// node is a stage, or a pipeline's inputs. Its id is made up, so that the config's
// text is only ever in labels.
type node struct {
	id      string
	from    []edge
	lines   []string
	isInput bool
}

// edge is a link from the node with that id. pads is empty unless the config names one.
type edge struct{ id, pads string }

func edgesTo(p *config.Pipeline, stage *config.Stage, ids map[*config.Stage]string) (edges []edge) {
	if stage == &p.Stages[0] && ids[nil] != "" {
		return []edge{{id: ids[nil]}}
	}
	for i, feeder := range p.Feeders(stage) {
		link := stage.FedBy()[i]
		pads := link.FromPad + link.ToPad
		if link.FromPad != "" && link.ToPad != "" {
			pads = link.FromPad + " to " + link.ToPad
		}
		edges = append(edges, edge{ids[feeder], pads})
	}
	return edges
}

const maxInputs, maxLineLength = 5, 200

func nodes(p *config.Pipeline, prefix string) (all []node) {
	ids := map[*config.Stage]string{}
	if len(p.Inputs) > 0 {
		inputs := node{id: prefix + "_inputs", isInput: true}
		for _, input := range p.Inputs[:min(len(p.Inputs), maxInputs)] {
			inputs.lines = append(inputs.lines, input.String())
		}
		if more := len(p.Inputs) - maxInputs; more > 0 {
			inputs.lines = append(inputs.lines, fmt.Sprintf("and %d more", more))
		}
		all, ids[nil] = append(all, inputs), inputs.id
	}
	for stage := range p.All() {
		ids[stage] = fmt.Sprintf("%s_%d", prefix, len(all))
		n := node{id: ids[stage], from: edgesTo(p, stage, ids), lines: []string{stage.Name}}
		if stage.Name != stage.Element.Name {
			n.lines[0] += " (" + stage.Element.Name + ")"
		}
		for _, value := range stage.Shown() {
			n.lines = append(n.lines, value.Name+" = "+value.Text)
		}
		all = append(all, n)
	}
	return all
}

// label joins lines, each made printable and escaped.
func label(escape func(string) string, lineBreak string, lines ...string) string {
	var escaped []string
	for _, line := range lines {
		if strings.ContainsFunc(line, unicode.IsControl) || !utf8.ValidString(line) {
			line = strconv.Quote(line)
		}
		if runes := []rune(line); len(runes) > maxLineLength {
			line = string(runes[:maxLineLength]) + "..."
		}
		escaped = append(escaped, escape(line))
	}
	return `"` + strings.Join(escaped, lineBreak) + `"`
}

// escapeMermaid leaves little as it is: even between quotes Mermaid reads HTML, Markdown,
// icons, formulas and directives.
func escapeMermaid(text string) string {
	var out strings.Builder
	for i, r := range text {
		if startsList := i == 0 && strings.ContainsRune(" -=0123456789", r); !startsList && (unicode.IsLetter(r) || strings.ContainsRune(" -=0123456789./,()", r)) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}

// Mermaid returns a flowchart.
func Mermaid(c *config.Config) string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	for i := range c.Pipelines {
		id := fmt.Sprint("p", i)
		fmt.Fprintf(&out, "  subgraph %s[%s]\n    direction LR\n", id, label(escapeMermaid, "", c.Pipelines[i].Name))
		for _, n := range nodes(&c.Pipelines[i], id) {
			shape := "[" + label(escapeMermaid, "<br>", n.lines...) + "]"
			if n.isInput {
				shape = "(" + shape + ")"
			}
			if n.from == nil {
				fmt.Fprintf(&out, "    %s%s\n", n.id, shape)
			}
			for _, from := range n.from {
				arrow := "-->"
				if from.pads != "" {
					arrow += "|" + label(escapeMermaid, "", from.pads) + "|"
				}
				fmt.Fprintf(&out, "    %s %s %s%s\n", from.id, arrow, n.id, shape)
				shape = ""
			}
		}
		out.WriteString("  end\n")
	}
	return out.String()
}

// Graphviz reads HTML entities in plain labels too.
var escapeDOT = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace

// DOT returns a graph for Graphviz.
func DOT(c *config.Config) string {
	var out strings.Builder
	out.WriteString("digraph pipelines {\n  rankdir=LR\n  node [shape=box]\n")
	for i := range c.Pipelines {
		id := fmt.Sprint("p", i)
		fmt.Fprintf(&out, "  subgraph cluster_%s {\n    label=%s\n", id, label(escapeDOT, "", c.Pipelines[i].Name))
		for _, n := range nodes(&c.Pipelines[i], id) {
			style := ""
			if n.isInput {
				style = " style=rounded"
			}
			fmt.Fprintf(&out, "    %s [label=%s%s]\n", n.id, label(escapeDOT, `\n`, n.lines...), style)
			for _, from := range n.from {
				pads := ""
				if from.pads != "" {
					pads = " [label=" + label(escapeDOT, "", from.pads) + "]"
				}
				fmt.Fprintf(&out, "    %s -> %s%s\n", from.id, n.id, pads)
			}
		}
		out.WriteString("  }\n")
	}
	return out.String() + "}\n"
}
