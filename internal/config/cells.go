package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/sample"
)

// parse reads the value once a row's cells have been filled in. A comma in a cell is taken as a
// decimal comma only if the property refuses the text as it is, so that a path keeps its commas.
func (f rowValue) parse(text string, get func(column string) (table.Cell, bool)) (string, error) {
	var doubtful string
	withPoints := f.with(func(column string) string {
		cell, _ := get(column)
		if !cell.MayBeDecimal {
			return cell.Text
		}
		doubtful = cell.Text
		return withPoint(cell.Text)
	})
	parsed, err := parseCells(f.spec, text)
	if doubtful == "" || f.spec.IsTemplate {
		return parsed, err
	}
	switch decimal, decimalErr := parseCells(f.spec, withPoints); {
	case decimalErr == nil && err != nil:
		return decimal, nil
	case decimalErr == nil && f.spec.IsList:
		return "", fmt.Errorf("in a table with semicolons %s may be one number or two; write %s for one, or %s for two",
			doubtful, withPoint(doubtful), strings.Replace(doubtful, ",", ", ", 1))
	}
	return parsed, err
}

func withPoint(number string) string { return strings.Replace(number, ",", ".", 1) }

var (
	digitsAndPoints = regexp.MustCompile(`[\d.]+`)
	wholeAsFloat    = regexp.MustCompile(`^(\d+)\.0+$`)
	withComma       = regexp.MustCompile(`^-?[\d:]+,\d+$`)
)

// parseCells also takes lists and whole numbers as programs write them in a table.
func parseCells(spec property.Spec, text string) (string, error) {
	// JSON, and pandas in a CSV file, write a list in brackets.
	if spec.IsList && strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = strings.ReplaceAll(text[1:len(text)-1], `"`, "")
		if strings.TrimSpace(text) == "" {
			return parseEmptyList(spec)
		}
	}
	parsed, err := spec.Parse(text)
	if err != nil && (spec.IsList || spec.Kind == property.KindInt) {
		// pandas writes 16.0 in a column that has gaps.
		text = digitsAndPoints.ReplaceAllStringFunc(text, func(number string) string { return wholeAsFloat.ReplaceAllString(number, "$1") })
		parsed, err = spec.Parse(text)
	}
	if err == nil {
		return parsed, nil
	} else if _, pointErr := spec.Parse(withPoint(text)); pointErr == nil && withComma.MatchString(text) {
		return "", fmt.Errorf("%w; write a decimal point, as in %s", err, withPoint(text))
	}
	return "", explainValue(spec, text, err)
}

// parseEmptyList allows an empty list only for the properties that choose frames, where it chooses none.
func parseEmptyList(spec property.Spec) (string, error) {
	parsed, err := spec.Parse(sample.NoFrames)
	if err != nil {
		return "", errors.New("the list is empty")
	}
	return parsed, nil
}
