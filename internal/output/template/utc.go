package template

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// defaultUTC is ISO 8601 without colons, which some file systems refuse.
const defaultUTC = "%Y%m%dT%H%M%S.%fZ"

const (
	yearForm  = `\d{4}`
	monthForm = `0[1-9]|1[0-2]`
	dayForm   = `0[1-9]|[12]\d|3[01]`
	hourForm  = `[01]\d|2[0-3]`
	sixtyForm = `[0-5]\d`
	weekForm  = `[0-4]\d|5[0-3]`
)

// directives maps each directive of {utc} to a regular expression for its values.
var directives = map[string]string{
	"%Y": yearForm, "%y": `\d\d`, "%m": monthForm, "%d": dayForm, "%j": `[0-3]\d\d`,
	"%H": hourForm, "%I": monthForm, "%p": `AM|PM`, "%M": sixtyForm, "%S": sixtyForm,
	"%L": `\d{3}`, "%f": `\d{6}`, "%N": `\d{9}`, "%s": `\d{10}`,
	"%G": yearForm, "%V": weekForm, "%U": weekForm, "%W": weekForm, "%u": `[1-7]`, "%w": `[0-6]`,
	"%a": `Mon|Tue|Wed|Thu|Fri|Sat|Sun`, "%A": `(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day`,
	"%b": `Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec`,
	"%B": `January|February|March|April|May|June|July|August|September|October|November|December`,
}

// shorthands stand for other directives, or for text that never changes.
var shorthands = map[string]string{"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%Z": "UTC", "%z": "+0000"}

var utcToken = regexp.MustCompile(`(?s)%.?|[^%]+`)

func (t *Template) parseUTC(format string) error {
	before := len(t.parts)
	if unknown := t.addUTC(format); unknown != "" {
		known := slices.Sorted(maps.Keys(directives))
		known = append(known, slices.Sorted(maps.Keys(shorthands))...)
		return fmt.Errorf("{utc:%s} has the unknown directive %q; use %s, or %%%% for a percent sign", format, unknown, strings.Join(known, " "))
	}
	if len(t.parts) == before {
		return fmt.Errorf("{utc:%s} tells no time; write {utc}, or a format such as {utc:%%Y%%m%%d/%%H%%M%%S.%%f}", format)
	}
	return nil
}

func (t *Template) addUTC(format string) (unknown string) {
	for _, found := range utcToken.FindAllString(format, -1) {
		switch {
		case found[0] != '%':
			t.addText(found)
		case found == "%%":
			t.addText("%")
		case shorthands[found] != "":
			t.addUTC(shorthands[found])
		case directives[found] != "":
			t.addField(part{field: UTC, directive: found})
		default:
			return found
		}
	}
	return ""
}
