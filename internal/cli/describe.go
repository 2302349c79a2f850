package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/framepipe/framepipe/configs"
	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/describe"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/property"
)

// show writes a command's result. A failure to write, as on a full disk, is not an error of usage.
func show(text string) error {
	if _, err := os.Stdout.WriteString(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return statusFailed
	}
	return nil
}

func graphCommand() *cobra.Command {
	formats := []string{"mermaid", "dot", "launch"}
	var flags configFlags
	var format string
	command := &cobra.Command{
		Use:   "graph CONFIG [INPUT...]",
		Short: "Draw a config's pipelines for Mermaid or Graphviz, or write them for gst-launch",
		Example: "  pipeline graph configs/decode.yaml --format dot | dot -Tsvg > decode.svg\n" +
			"  gst-launch-1.0 $(pipeline graph configs/decode.yaml clip.mp4 --format launch)",
		RunE: func(command *cobra.Command, args []string) error {
			if !slices.Contains(formats, strings.ToLower(format)) {
				return fmt.Errorf("--format must be mermaid, dot or launch, not %q", format)
			}
			c, err := flags.load(command, args)
			if err != nil {
				return err
			}
			switch strings.ToLower(format) {
			case "mermaid":
				return show(describe.Mermaid(c))
			case "dot":
				return show(describe.DOT(c))
			}
			lines, err := launchLines(command.Context(), c)
			if err != nil {
				return err
			}
			return show(lines)
		},
	}
	flags.addTo(command)
	command.Flags().StringVar(&format, "format", "mermaid", "write this `FORMAT`: "+strings.Join(formats, ", "))
	completeWords(command, "format", slices.Sorted(slices.Values(formats)))
	return command
}

func elementsCommand() *cobra.Command {
	var all bool
	var search string
	command := &cobra.Command{
		Use:               "elements [NAME...]",
		Short:             "Show the properties of framepipe's elements, or of any that are installed",
		Example:           "  pipeline elements videoflip\n  pipeline elements --search 'png encoder'",
		ValidArgsFunction: completeElements,
		RunE: func(command *cobra.Command, names []string) error {
			if !all && !command.Flags().Changed("search") {
				return showElements(names)
			}
			if len(names) > 0 {
				return errors.New("give either names, or --all or --search; put quotes around several words to search for")
			}
			return listElements(search)
		},
	}
	command.Flags().BoolVar(&all, "all", false, "list every installed element")
	command.Flags().StringVar(&search, "search", "", "list the installed elements with all these `WORDS` in their name, category or summary")
	completeWords(command, "search", nil)
	return command
}

func findElements(names []string) (found []property.Element, err error) {
	for _, name := range names {
		element, problem := config.FindElement(elements.Catalog(), name)
		found, err = append(found, element), errors.Join(err, problem)
	}
	return found, err
}

func showElements(names []string) error {
	found, err := findElements(names)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		found = elements.Catalog()
	}
	var parts []string
	for _, element := range found {
		parts = append(parts, describe.Help(element))
	}
	if len(names) == 0 {
		parts = append(parts, "A stage may also be tee, caps or any installed GStreamer element: see 'pipeline elements --all'.\n")
	}
	return show(strings.Join(parts, "\n"))
}

// listings returns everything that can be a stage, starting with our own elements.
func listings() (all []registry.Listing) {
	for _, element := range elements.Catalog() {
		all = append(all, registry.Listing{Name: element.Name, Category: element.Category, Summary: element.Summary})
	}
	all = append(all, registry.Listing{Name: config.Tee, Summary: config.TeeSummary}, registry.Listing{Name: config.Caps, Summary: config.CapsSummary})
	own := len(all)
	for _, installed := range registry.Installed() {
		if !slices.ContainsFunc(all[:own], func(l registry.Listing) bool { return l.Name == installed.Name }) {
			all = append(all, installed)
		}
	}
	return all
}

func listElements(search string) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, l := range listings() {
		about := strings.ToLower(l.Name + " " + l.Category + " " + l.Summary)
		if !slices.ContainsFunc(strings.Fields(strings.ToLower(search)), func(word string) bool { return !strings.Contains(about, word) }) {
			_, _ = fmt.Fprintf(table, "%s\t%s\n", l.Name, l.Summary)
		}
	}
	_ = table.Flush()
	if text.Len() == 0 {
		fmt.Fprintf(os.Stderr, "no installed element matches %q; its GStreamer plugin may be missing\n", search)
		return statusFailed
	}
	return show(text.String())
}

func schemaCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:               "schema [NAME...]",
		Short:             "Print a JSON Schema of configs for editors, with the stock elements named",
		Example:           "  pipeline schema videoflip v4l2src > framepipe.schema.json",
		ValidArgsFunction: completeElements,
		RunE: func(_ *cobra.Command, names []string) error {
			found, err := findElements(names)
			if err != nil {
				return err
			}
			if all {
				found = append(found, stockElements()...)
			}
			text, err := json.MarshalIndent(describe.Schema(append(elements.Catalog(), found...)), "", "  ")
			if err != nil {
				return err
			}
			return show(string(text) + "\n")
		},
	}
	command.Flags().BoolVar(&all, "all", false, "describe every installed element")
	return command
}

func stockElements() (all []property.Element) {
	for _, installed := range registry.Installed() {
		if element, err := registry.Describe(installed.Name); err != nil {
			fmt.Fprintln(os.Stderr, "warning:", err)
		} else {
			all = append(all, element)
		}
	}
	return all
}

// sampleInput matches a shipped config's mentions of the sample video, which a copy of the config could not find.
var sampleInput = regexp.MustCompile(`(?m)^ +inputs: \[\.\./samples.*\n|As it is, it plays the sample over and over\. `)

func exampleCommand() *cobra.Command {
	names, _ := fs.Glob(configs.Files, "*.yaml")
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], ".yaml")
	}
	choices := strings.Join(names, ", ")
	return &cobra.Command{
		Use:       "example NAME",
		Short:     "Print a config to start from: " + choices,
		Example:   "  pipeline example decode > decode.yaml\n  pipeline run decode.yaml clip.mp4",
		ValidArgs: names,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one example: %s", choices)
			}
			text, err := configs.Files.ReadFile(strings.TrimSuffix(args[0], ".yaml") + ".yaml")
			if err != nil {
				return fmt.Errorf("there is no example %q; there are %s", args[0], choices)
			}
			return show(strings.ReplaceAll(sampleInput.ReplaceAllString(string(text), ""), "run configs/", "run "))
		},
	}
}
