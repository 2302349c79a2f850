package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/property"
)

// completeFlag registers a completion, which fails only for a flag that does not exist.
func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete))
}

func completeWords(command *cobra.Command, flag string, words []string) {
	completeFlag(command, flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// addCompletions is for a command whose first argument is a config, and the rest inputs.
func (f *configFlags) addCompletions(command *cobra.Command) {
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return []string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
	completeFlag(command, "output", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	completeFlag(command, "set", func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		f.Sets = nil // the config may be invalid with only some of them
		c, _ := f.load(command, args)
		return completeSet(c, typed)
	})
	completeWords(command, "var", nil)
	completeWords(command, "backend", backend.Names)
}

func startingWith(typed string, all []cobra.Completion) []cobra.Completion {
	return slices.DeleteFunc(all, func(c cobra.Completion) bool { return !strings.HasPrefix(c, typed) })
}

func completeElements(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var all []cobra.Completion
	for _, l := range listings() {
		all = append(all, cobra.CompletionWithDesc(l.Name, l.Summary))
	}
	return startingWith(typed, all), cobra.ShellCompDirectiveNoFileComp
}

// completeSet offers stages, then a stage's properties, and then a property's values. The config is nil if it did not load.
func completeSet(c *config.Config, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	const done, partial = cobra.ShellCompDirectiveNoFileComp, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	if c == nil {
		return nil, done
	}
	name, _, hasValue := strings.Cut(typed, "=")
	dot := strings.LastIndex(name, ".")
	stage, err := c.FindStage(name[:max(dot, 0)])
	if err != nil {
		return startingWith(typed, stageWords(c)), partial
	}
	var all []cobra.Completion
	if hasValue {
		spec, _ := stage.Element.Property(name[dot+1:])
		for _, word := range valueWords(spec) {
			all = append(all, name+"="+word)
		}
		return startingWith(typed, all), done
	}
	for _, spec := range config.Settable(stage.Element) {
		all = append(all, cobra.CompletionWithDesc(name[:dot+1]+spec.Name+"=", spec.Help))
	}
	return startingWith(typed, all), partial
}

// stageWords returns the names, with and without the pipeline, that pick out exactly one stage.
func stageWords(c *config.Config) (all []cobra.Completion) {
	for i := range c.Pipelines {
		for stage := range c.Pipelines[i].All() {
			words := []string{stage.Name}
			if len(c.Pipelines) > 1 {
				words = append(words, c.Pipelines[i].Name+"/"+stage.Name)
			}
			for _, word := range words {
				if found, _ := c.FindStage(word); found == stage {
					all = append(all, cobra.CompletionWithDesc(word+".", stage.Element.Summary))
				}
			}
		}
	}
	return all
}

func valueWords(spec property.Spec) []string {
	if spec.Kind == property.KindBool {
		return []string{"true", "false"}
	}
	return spec.Choices
}
