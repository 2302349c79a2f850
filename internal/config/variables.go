package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/storage"
)

// variables expands ${name} and ${env:NAME}, and marks ${row.x}; $${ stands for ${ itself.
type variables struct {
	byName map[string]*variable
	// produced counts the bytes that references have stood for.
	produced int
}

type variable struct {
	text string
	// given is set for a value from the command line, in which only ${row.x} has a meaning.
	given bool
	used  bool
	// expanding is set during expansion, to catch a variable that refers to itself.
	expanding bool
	// expanded remembers the result outside and inside a template.
	expanded map[bool]expansion
}

type expansion struct {
	text string
	err  error
}

const maxExpansion = 64 << 10

var errTooMuchText = fmt.Errorf("variables may add at most %d MB to a config", document.MaxAddedText>>20)

var (
	reference    = regexp.MustCompile(`\$?\$\{[^}]*\}?`)
	rowReference = regexp.MustCompile(`\$?\$\{row\.[^}]*\}`)
)

var errNoRowHere = errors.New("${row.x} can only stand in a stage's property")

func (v *variables) expand(text string, isTemplate bool) (string, error) {
	return v.replace(reference, text, isTemplate)
}

func (v *variables) replace(references *regexp.Regexp, text string, isTemplate bool) (expanded string, err error) {
	if strings.Contains(text, columnMark) {
		return "", errors.New("the value holds a NUL character")
	}
	size := len(text)
	expanded = references.ReplaceAllStringFunc(text, func(found string) (value string) {
		switch name, closed := strings.CutSuffix(found[len("${"):], "}"); {
		case err != nil:
		case strings.HasPrefix(found, "$$"):
			value = found[1:]
		case !closed:
			err = errors.New("a ${ lacks its closing brace; write $${ where it is plain text")
		default:
			value, err = v.lookup(name, isTemplate)
		}
		size += len(value)
		v.produced += len(value)
		if size > maxExpansion {
			err = fmt.Errorf("a value is longer than %d KB once its variables are expanded", maxExpansion>>10)
		}
		if v.produced > document.MaxAddedText {
			err = errTooMuchText
		}
		return value
	})
	return expanded, err
}

// lookup escapes the output folder and environment variables for a template, so that
// their braces do not start fields.
func (v *variables) lookup(name string, isTemplate bool) (string, error) {
	if envName, isEnv := strings.CutPrefix(name, "env:"); isEnv {
		value, set := os.LookupEnv(envName)
		if !set {
			return "", fmt.Errorf("the environment variable %s is not set", envName)
		}
		return escapeIf(isTemplate, value), nil
	}
	if column, isRow := strings.CutPrefix(name, rowPrefix); isRow && v.byName[name] == nil {
		return markColumn(column)
	}
	if name != OutputVariable {
		return v.value(name, isTemplate)
	}
	folder, err := v.value(name, false)
	switch {
	case err != nil:
	case folder == "":
		err = errors.New("the output folder is empty; use . for the working directory")
	case folder == "-":
		err = errors.New("the output is a folder, so it cannot be -; for standard output, make - the sink's location")
	case readsRow(folder):
		err = errors.New("the output folder holds the records of all rows; put ${row.x} after ${output} in the location")
	case storage.IsRemote(folder): // where a doubled slash would make another key
		folder = strings.TrimRight(folder, "/")
		if !storage.IsRemote(folder) {
			err = errors.New("the output lacks a bucket; write it as s3://BUCKET/PREFIX")
		}
	}
	return escapeIf(isTemplate, folder), err
}

func (v *variables) value(name string, isTemplate bool) (string, error) {
	found := v.byName[name]
	if found == nil {
		return "", document.Unknown("variable", name, slices.Sorted(maps.Keys(v.byName)), "")
	}
	found.used = true
	if found.given && !rowReference.MatchString(found.text) {
		return found.text, nil
	}
	if result, known := found.expanded[isTemplate]; known {
		return result.text, result.err
	}
	if found.expanding {
		return "", fmt.Errorf("the variable %q refers to itself", name)
	}
	found.expanding = true
	references := reference
	if found.given {
		references = rowReference
	}
	value, err := v.replace(references, found.text, isTemplate)
	found.expanding, found.expanded[isTemplate] = false, expansion{value, err}
	return value, err
}
