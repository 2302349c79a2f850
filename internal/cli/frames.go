package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/report"
)

const framesHelp = `Write the frames of files, folders, globs, URLs, @lists, @tables, cameras or - for standard input.
The word 'frames' may be left out. It builds a config and runs it as 'run' does; --print-config shows that config.

    --format        Writes                         --size 224 gives
    jpg, png, webp  out/NAME/000000.jpg            a shorter side of 224, and the whole picture
    npy             out/NAME.npy, (N, H, W, 3)     224x224, cropped to the centre, so that frames stack
    wds             out/shard-000000.tar           224x224, likewise

--size 320x240 is exactly that in any format, cropped to the centre. With 320x or x240 the other side follows.
A WebDataset sample has a .jpg and a .json. If every input has a label, from its class folder or its table,
the sample has that as a .txt too, or as a .cls if the labels are whole numbers. --shuffle mixes the classes.

Running again skips the inputs that are complete. With another choice or size of frames, an input's earlier
frames are replaced. Formats and layouts are never mixed: if out has another, a folder such as out-png is used.`

// framesName stands for the config's path in messages. It has no folder, as the config has none.
const framesName = "pipeline frames"

const defaultOutput = "out"

type framesFlags struct {
	runFlags
	recipe
	printConfig bool
}

func framesCommand() *cobra.Command {
	var f framesFlags
	command := &cobra.Command{
		Use: "frames INPUT...", Short: "Write the frames of videos, with no config", Long: framesHelp,
		Example: "  pipeline clip.mp4\n" +
			"  pipeline frames videos/ --fps 1 --size 224 --format png --flat\n" +
			"  pipeline frames clip.mp4 --count 12 --sheet sheet.jpg\n" +
			"  pipeline frames videos/ --shots --print-config > my.yaml",
		RunE: func(command *cobra.Command, args []string) error { return withoutPlaces(f.frames(command, args)) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", defaultOutput, "write under `DIR`, which may be on s3://")
	flags.StringVar(&f.fps, "fps", "", "take `N` frames a second, such as 0.5 (default: every frame)")
	flags.IntVar(&f.count, "count", 0, "take `N` frames of each input, evenly spread")
	flags.BoolVar(&f.shots, "shots", false, "keep the sharpest frame of each shot")
	flags.BoolVar(&f.unique, "unique", false, "drop the frames that look like the last one kept")
	flags.StringVar(&f.size, "size", "", "resize to `SIZE`: 224, 320x240, 320x or x240")
	flags.StringVar(&f.format, "format", formats[0], "write this `FORMAT`: "+strings.Join(formats, ", "))
	flags.BoolVar(&f.flat, "flat", false, "make no folders: cats/a.mp4 gives cats__a_000000.jpg")
	flags.BoolVar(&f.printConfig, "print-config", false, "print the config, for 'pipeline run', and do not run it")
	flags.StringArrayVar(&f.Sets, "set", nil, "set any other property, as `STAGE.PROPERTY=VALUE`")
	flags.StringVar(&f.Backend, "backend", "", "run every stage on this `BACKEND`: "+strings.Join(backend.Names, ", "))
	f.addRunFlags(command)
	flags.Lookup("watch").Usage = "stay up, and do every new file"

	command.SetFlagErrorFunc(withPropertyHint)
	completeFlag(command, "output", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	completeFlag(command, "set", func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		f.Sets = nil
		c, _ := f.build(defaultOutput)
		return completeSet(c, typed)
	})
	for flag, words := range map[string][]string{"format": formats, "backend": backend.Names, "fps": nil, "count": nil, "size": nil} {
		completeWords(command, flag, words)
	}
	return command
}

func (f *framesFlags) frames(command *cobra.Command, args []string) error {
	if err := errors.Join(f.checkArguments(command, args), f.parseOptions(command)); err != nil {
		return err
	}
	f.Inputs = args
	f.examineInputs(command.Context(), args, f.output)
	c, err := f.build(f.output)
	if err == nil && f.sheet == "" {
		c, err = f.keepApart(command, c)
	}
	switch {
	case err != nil:
		return err
	case !f.printConfig:
		return f.carryOut(c, nil)
	}
	if err := checkForRun(c); err != nil {
		return err
	}
	text, err := f.standalone(c, f.Overrides)
	if err == nil {
		_, err = fmt.Print(text)
	}
	for _, name := range []string{"shuffle", "shard", "watch", "prune"} {
		if command.Flags().Changed(name) {
			_, _ = fmt.Fprintf(os.Stderr, "note: --%s is not part of a config; give it to 'pipeline run'\n", name)
		}
	}
	return err
}

func (f *framesFlags) checkArguments(command *cobra.Command, args []string) error {
	switch i := slices.IndexFunc(args, isYAML); {
	case len(args) == 0 || slices.Contains(args, ""):
		return errors.New("name a video or a folder, as in 'pipeline frames clip.mp4'")
	case i >= 0:
		return fmt.Errorf("%s is a config, which the command 'run' takes, as in 'pipeline run %[1]s [INPUT...]'", report.Printable(address.RedactValue(args[i])))
	case command.Flags().Changed("count") && f.count < 1:
		return errors.New("--count must be at least 1")
	case f.printConfig && (f.dryRun || f.sheet != ""):
		return errors.New("--print-config runs nothing, so it cannot go with --dry-run or --sheet")
	case command.Flags().Changed("backend"):
		_, err := parseBackend(f.Backend)
		return err
	}
	return nil
}

// build makes the config, and changes it as the arguments of 'run' would.
func (f *framesFlags) build(output string) (*config.Config, error) {
	stages, err := f.stages()
	if err != nil {
		return nil, err
	}
	f.path, f.Vars = framesName, []string{config.OutputVariable + "=" + output}
	return f.parse([]byte(configText(defaultOutput, nil, stages)))
}

var framesPlace = regexp.MustCompile(framesName + `:\d+(:\d+)?: `)

// withoutPlaces takes the lines and columns out of an error, since they are in a config that the user has not seen.
func withoutPlaces(err error) error {
	if err == nil || !framesPlace.MatchString(err.Error()) {
		return err
	}
	return errors.New(framesPlace.ReplaceAllString(err.Error(), ""))
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// withDefaultCommand puts 'frames' before arguments that start with an input. A plain word is one
// only if there is such a file or folder, so that a mistyped command still gets its suggestion.
func withDefaultCommand(root *cobra.Command, args []string) []string {
	if len(args) > 2 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		last := len(args) - 1
		return slices.Concat(args[:1], withDefaultCommand(root, args[1:last]), args[last:])
	}
	flags := framesCommand().Flags()
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.BoolP("help", "h", false, "")
	_ = flags.Parse(args) // The command reports a bad flag.
	first := flags.Arg(0)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	if slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == first }) {
		return args
	}
	if _, err := os.Lstat(first); err == nil || first == address.Stdin || strings.ContainsAny(first, "./:@*?[{") {
		return append([]string{"frames"}, args...)
	}
	return args
}
