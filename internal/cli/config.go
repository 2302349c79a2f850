package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/framepipe/framepipe/configs"
	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/runner"
)

// configFlags are the flags that change a config.
type configFlags struct {
	config.Overrides
	output string
	// path and text are the config that load has read.
	path string
	text []byte
}

func (f *configFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write under `DIR`, the config's ${output}")
	flags.StringArrayVar(&f.Sets, "set", nil, "set a property, as `[PIPELINE/]STAGE.PROPERTY=VALUE`")
	flags.StringArrayVar(&f.Vars, "var", nil, "set a variable, as `NAME=VALUE`")
	flags.StringVar(&f.Backend, "backend", "", "run every stage on this `BACKEND`: "+strings.Join(backend.Names, ", "))
	f.addCompletions(command)
	command.SetFlagErrorFunc(withPropertyHint)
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
	if address.IsURL(args[0]) {
		return nil, configComesFirst(fmt.Errorf("%s is a URL", report.Printable(address.Redact(args[0]))), command)
	}
	f.Inputs = args[1:]
	text, err := document.Read(args[0])
	var c *config.Config
	if err == nil {
		f.path, f.text = args[0], text
		c, err = f.parse(text)
	}
	if err != nil {
		return nil, withConfigHint(err, command, args[0], text)
	}
	return c, nil
}

func (f *configFlags) parse(text []byte) (*config.Config, error) {
	return config.Parse(f.path, text, elements.Catalog(), f.Overrides)
}

var registerElements = sync.OnceValue(func() error {
	registry.Init()
	return elements.Register(nil)
})

// checkElements finds the mistakes that only the real elements can reveal.
func checkElements(c *config.Config) error {
	if err := registerElements(); err != nil {
		return err
	}
	return runner.Check(c)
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
		Use: "validate CONFIG", Short: "Check a config without running it",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 1 {
				return fmt.Errorf("validate checks one config and reads no inputs; leave out %s", report.Printable(address.RedactValue(args[1])))
			}
			c, err := flags.load(command, args)
			if err == nil {
				err = checkElements(c)
			}
			if err == nil {
				err = runner.CheckRows(command.Context(), c)
			}
			if err == nil {
				fmt.Println(args[0], "is valid")
			}
			return err
		},
	}
	flags.addTo(command)
	return command
}

// withConfigHint adds advice if the first argument is an input, or only the name of a shipped config.
// The text is nil if the file could not be read.
func withConfigHint(err error, command *cobra.Command, path string, text []byte) error {
	name := strings.TrimSuffix(filepath.Base(path), ".yaml")
	shipped := filepath.Join("configs", name+".yaml")
	_, notOnDisk := os.Stat(shipped)
	_, notBuiltIn := configs.Files.ReadFile(name + ".yaml")
	switch {
	case text == nil && notOnDisk == nil && shipped != filepath.Clean(path):
		return fmt.Errorf("%w; did you mean %s?", err, report.Printable(shipped))
	case text == nil && notBuiltIn == nil:
		return fmt.Errorf("%w; 'pipeline example %s > %s.yaml' writes such a config", err, name, name)
	case !isYAML(path) && (len(text) == 0 || bytes.ContainsRune(text, 0)):
		return configComesFirst(err, command)
	}
	return err
}

func configComesFirst(err error, command *cobra.Command) error {
	var inputs, orFrames string
	if strings.Contains(command.Use, "INPUT") {
		inputs = " INPUT"
	}
	if command.Name() == "run" {
		orFrames = "; 'pipeline frames INPUT' needs none"
	}
	return fmt.Errorf("%w\nthe first argument is a config, as in '%s configs/decode.yaml%s'%s", err, command.CommandPath(), inputs, orFrames)
}

// withPropertyHint adds advice to an unknown flag, such as --fps, that is the name of a property.
func withPropertyHint(command *cobra.Command, err error) error {
	if name, unknown := strings.CutPrefix(err.Error(), "unknown flag: --"); unknown {
		for _, element := range elements.Catalog() {
			if _, found := element.Property(name); found {
				return fmt.Errorf("%w; it is a property, so write --set %s.%s=VALUE", err, element.Name, name)
			}
		}
	}
	return command.Root().FlagErrorFunc()(command, err)
}
