package wids

import (
	"bytes"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/records"
)

// Series has the shards of each index, by the index's path. Paths are as the records have them.
// Older records have no Samples, and the oldest no Size.
type Series map[string]map[records.Text]records.SizedFile

// Collect reads the series in the records of all tasks.
func Collect(ctx context.Context, folder string) (Series, error) {
	tasks, err := records.Tasks(ctx, folder, nil)
	if err != nil {
		return nil, err
	}
	c := newCollector()
	var last []byte
	return c.series, records.EachInputLine(ctx, folder, tasks, func(_ records.Task, line []byte) error {
		// A line ends with its output, and the inputs of one shard follow each other, so few of a million lines need parsing.
		end := line[max(0, bytes.LastIndex(line, []byte(`"locations":[`))):]
		if bytes.Equal(end, last) || !bytes.Contains(bytes.ToLower(end), []byte(".tar")) {
			return nil
		}
		last = end
		r, err := records.Parse(line)
		c.add(r)
		return err
	})
}

// Of returns the series of some records.
func Of(all []*records.Record) Series {
	c := newCollector()
	for _, r := range all {
		c.add(r)
	}
	return c.series
}

type collector struct {
	series Series
	// patterns has the result of patternOf for each location so far.
	patterns map[records.Text]*regexp.Regexp
}

func newCollector() *collector { return &collector{Series{}, map[records.Text]*regexp.Regexp{}} }

func (c *collector) add(r *records.Record) {
	for _, file := range shardsOf(r) {
		shard := records.SizedFile{Path: file}
		if i := slices.IndexFunc(r.Sizes, func(sized records.SizedFile) bool { return sized.Path == file }); i >= 0 {
			shard = r.Sizes[i]
		}
		if r.Status == records.Pending && !slices.Contains(r.Shards, file) {
			shard.Samples = 0 // A redo that failed may have replaced the object.
		}
		index := c.indexOf(string(file), r.Locations)
		if c.series[index] == nil {
			c.series[index] = map[records.Text]records.SizedFile{}
		}
		c.series[index][file] = shard
	}
}

// shardsOf returns the shards that an input shares, and then those that it has to itself.
func shardsOf(r *records.Record) []records.Text {
	all := slices.Clone(r.Shards)
	for _, files := range r.Files {
		if records.IsTar(files.Last()) {
			for file := range records.Expand([]records.Series{files}) {
				all = append(all, records.Text(file))
			}
		}
	}
	return all
}

// indexOf returns a shard's path up to the first field of its location, and then index.json. Each sink, and
// each value of a column such as a split, thereby has an index of its own.
func (c *collector) indexOf(shard string, locations []records.Text) string {
	var starts []string
	for _, location := range locations {
		if c.patterns[location] == nil {
			c.patterns[location] = patternOf(string(location))
		}
		if found := c.patterns[location].FindStringSubmatchIndex(shard); len(found) > 2 {
			starts = append(starts, shard[:found[3]])
		}
	}
	start, _ := path.Split(shard)
	if starts != nil {
		start = slices.Max(starts) // The longest is from the location that says most about the path.
	}
	return start + "index.json"
}

// token matches an escaped brace, a column, a field, or the text between them.
var token = regexp.MustCompile(`\{\{|\}\}|\$?\{[^{}]*\}|[^{}$]+|.`)

// patternOf matches the paths of a location. If that has a field, a group has what comes before the first.
func patternOf(location string) *regexp.Regexp {
	pattern, hasField := "", false
	for _, part := range token.FindAllString(location, -1) {
		switch {
		case part == "{{" || part == "}}":
			pattern += regexp.QuoteMeta(part[:1])
		case strings.HasPrefix(part, "${"):
			pattern += ".*?"
		case !strings.HasPrefix(part, "{"):
			pattern += regexp.QuoteMeta(string([]rune(part))) // A byte that is not UTF-8 matches the replacement character.
		default:
			if !hasField {
				pattern, hasField = "("+pattern+")", true
			}
			if strings.HasPrefix(part, "{shard") {
				pattern += `\d+`
			} else {
				pattern += ".*"
			}
		}
	}
	return regexp.MustCompile("(?s)^" + pattern + "$")
}
