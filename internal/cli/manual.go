package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/framepipe/framepipe/internal/version"
)

// overview is Markdown, for the first manual page.
const overview = `pipeline builds GStreamer pipelines from a YAML config, and takes edits to it while it runs.
It turns files and cameras into JPEG files, WebDataset shards and NumPy arrays. Each stage runs on an
NVIDIA GPU where it can, and otherwise on the CPU.

    pipeline example decode > decode.yaml
    pipeline run decode.yaml videos/ -o out --set nvdecsrc.fps=1

The exit status is 0 if all was done, 1 if some input failed, 2 for a bad config or usage, and 130 or
143 after a signal. Running again skips the inputs that are complete.

The whole manual is in share/doc/framepipe, and the shipped configs are in share/framepipe/configs,
both under the prefix that pipeline is installed in.`

func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use: "manual FOLDER", Short: "Write the man pages", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			root := command.Root()
			root.Long, root.DisableAutoGenTag = overview, true
			return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "framepipe " + version.Number, Manual: "framepipe"}, args[0])
		},
	}
}
