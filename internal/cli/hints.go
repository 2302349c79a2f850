package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/framepipe/framepipe/configs"
	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/report"
)

// withConfigHint adds advice if the first argument is an input, or only the name of a shipped config.
// The text is nil if the file could not be read.
func withConfigHint(err error, command *cobra.Command, path string, text []byte) error {
	isYAML := strings.HasSuffix(path, ".yaml") || strings.HasSuffix(path, ".yml")
	name := strings.TrimSuffix(filepath.Base(path), ".yaml")
	shipped := filepath.Join("configs", name+".yaml")
	_, notOnDisk := os.Stat(shipped)
	_, notBuiltIn := configs.Files.ReadFile(name + ".yaml")
	switch {
	case text == nil && notOnDisk == nil && shipped != filepath.Clean(path):
		return fmt.Errorf("%w; did you mean %s?", err, report.Printable(shipped))
	case text == nil && notBuiltIn == nil:
		return fmt.Errorf("%w; 'pipeline example %s > %s.yaml' writes such a config", err, name, name)
	case !isYAML && (len(text) == 0 || bytes.ContainsRune(text, 0)):
		return configComesFirst(err, command)
	}
	return err
}

func configComesFirst(err error, command *cobra.Command) error {
	inputs := " INPUT"
	if !strings.Contains(command.Use, "INPUT") {
		inputs = ""
	}
	return fmt.Errorf("%w\nthe first argument is a config, as in '%s configs/decode.yaml%s'", err, command.CommandPath(), inputs)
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
