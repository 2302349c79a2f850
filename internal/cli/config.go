package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
)

// configFlags are the flags that change a config.
type configFlags struct {
	config.Overrides
	output string
}

func (f *configFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write under `DIR`, the config's ${output}")
	flags.StringArrayVar(&f.Sets, "set", nil, "set a property, as `[PIPELINE/]STAGE.PROPERTY=VALUE`")
	flags.StringArrayVar(&f.Vars, "var", nil, "set a variable, as `NAME=VALUE`")
	flags.StringVar(&f.Backend, "backend", "", "run every stage on this `BACKEND`: "+strings.Join(backend.Names, ", "))
	f.addCompletions(command)
}

func (f *configFlags) load(command *cobra.Command, args []string) (*config.Config, error) {
	if len(args) == 0 {
		return nil, fmt.Errorf("name a config, as in '%s configs/decode.yaml'", command.CommandPath())
	}
	if _, err := parseBackend(f.Backend); err != nil && command.Flags().Changed("backend") {
		return nil, err
	}
	if command.Flags().Changed("output") {
		f.Vars = append(f.Vars, config.OutputVariable+"="+f.output)
	}
	f.Inputs = args[1:]
	return config.Load(args[0], elements.Catalog(), f.Overrides)
}

func parseBackend(name string) (backend.Choice, error) {
	i := slices.Index(backend.Names, strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("--backend must be one of %s, not %q", strings.Join(backend.Names, ", "), name)
	}
	return backend.Choice(i), nil
}

func validateCommand() *cobra.Command {
	var flags configFlags
	command := &cobra.Command{
		Use: "validate CONFIG", Short: "Check a config without running it", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			_, err := flags.load(command, args)
			if err == nil {
				fmt.Println(args[0], "is valid")
			}
			return err
		},
	}
	flags.addTo(command)
	return command
}
