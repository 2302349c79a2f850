package cli

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/framepipe/framepipe/configs"
)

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
