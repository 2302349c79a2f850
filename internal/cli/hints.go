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
	"github.com/framepipe/framepipe/internal/runner"
)

// withConfigHint is for a first argument that is an input, or only the name of a shipped config.
// The text is nil where it could not be read.
func withConfigHint(err error, command *cobra.Command, path string, text []byte) error {
	isYAML := strings.HasSuffix(path, ".yaml") || strings.HasSuffix(path, ".yml")
	shipped := filepath.Join("configs", strings.TrimSuffix(filepath.Base(path), ".yaml")+".yaml")
	if _, missing := os.Stat(shipped); text == nil && missing == nil && shipped != filepath.Clean(path) {
		return fmt.Errorf("%w; did you mean %s?", err, runner.Printable(shipped))
	} else if _, unknown := configs.Files.ReadFile(filepath.Base(shipped)); text == nil && unknown == nil {
		return fmt.Errorf("%w; 'pipeline example %s > %s' writes such a config", err, strings.TrimSuffix(filepath.Base(shipped), ".yaml"), filepath.Base(shipped))
	} else if !isYAML && (len(text) == 0 || bytes.ContainsRune(text, 0)) {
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

// withPropertyHint is for a flag such as --fps, which is a property here.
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
