package config_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/config/changes"
	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/tests/fixtures"
)

const perRow = `vars: {output: out, from: "${row.Start}"}
pipelines:
  p:
    stages:
      - nvdecsrc: {start: "${from}", end: 9, seed: 1, count: "${row.n}", frames: "${row.frames}"}
      - tee:
          - - colorconv: {crop: [0, 0, "${row.side}", "${row.side}"]}
            - nvjpegenc
            - framesink: {location: "${output}/${row.label}/{name}/{frame}.jpg"}
`

func parseWith(t testing.TB, text string, overrides config.Overrides) *config.Config {
	t.Helper()
	c, err := config.Parse("c.yaml", []byte(text), elements.Catalog(), overrides)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func row(changes ...string) func(string) (table.Cell, bool) {
	cells := map[string]string{"start": "1.5", "n": "4", "frames": "", "side": "64", "label": "cats"}
	for pair := range slices.Chunk(changes, 2) {
		cells[pair[0]] = pair[1]
	}
	return func(column string) (table.Cell, bool) {
		cell, found := cells[column]
		return table.Cell{Text: cell}, found
	}
}

func shownValues(p *config.Pipeline) (all string) {
	for stage := range p.All() {
		all += fmt.Sprint(stage.Shown())
	}
	return all
}

func TestARowFillsACopy(t *testing.T) {
	p := &parseWith(t, perRow, config.Overrides{}).Pipelines[0]
	before := shownValues(p)
	if source := p.Stages[0]; source.Element.Check(source.Values, property.Media{Type: property.AnyMedia}) != nil {
		t.Errorf("without a row, %v do not go together", source.Values)
	}
	filled, err := p.WithRow(row("label", "{frame}${output}"))
	if err != nil {
		t.Fatal(err)
	}
	const want = "[{end 9} {seed 1} {start 1.5} {count 4}][][{crop 0,0,64,64}][][{location out/{{frame}}${{output}}/{name}/{frame}.jpg}]"
	if got := shownValues(filled); got != want || filled.Columns() != nil {
		t.Errorf("got %s", got)
	}
	if shownValues(p) != before || !strings.Contains(before, "{start ${row.start}}") || fmt.Sprint(p.Columns()) != "[start n frames side label]" {
		t.Errorf("%s reads %v", shownValues(p), p.Columns())
	}
	plain := &parseWith(t, good, config.Overrides{}).Pipelines[0]
	if same, err := plain.WithRow(row("start", "")); same != plain || err != nil {
		t.Error(err)
	}
}

func TestTheCommandLineAddsAndRemovesColumns(t *testing.T) {
	overrides := config.Overrides{Vars: []string{"from=${row.begin}"}, Sets: []string{"nvdecsrc.count=2", "nvdecsrc.end=${row.stop}"}}
	p := &parseWith(t, perRow, overrides).Pipelines[0]
	filled, err := p.WithRow(row("begin", "20", "stop", ""))
	if err != nil || fmt.Sprint(filled.Stages[0].Values, p.Columns()) != "[{seed 1} {count 2} {start 20}] [begin frames stop side label]" {
		t.Error(filled, p.Columns(), err)
	}
}

func TestCells(t *testing.T) {
	for _, c := range []struct{ old, new, column, cell, want string }{
		{"seed: 1, count", "every", "frames", "[1, 5]", "exclude each other"},
		{`seed: 1, count: "${row.n}", `, "", "frames", "[1, 5]", "{frames 1, 5}"},
		{"", "", "label", "a/b..c", "out/a/b..c/{name}"},
		{"", "", "n", "12.0", "{count 12}"},
		{"", "", "n", "many", `nvdecsrc.count, from ${row.n}: count must be a whole number`},
		{"", "", "n", "", "c.yaml:5:9: seed needs count"},
		{"", "", "start", "10", "end must be later than start"},
		{"", "", "start", "1,5", "write a decimal point, as in 1.5"},
		{"", "", "side", "16.0", "{crop 0,0,16,16}"},
		{"", "", "side", "16.05", `not "16.05"`},
		{`seed: 1, count: "${row.n}", frames: "`, `frames: "0-`, "frames", "16.0", "{frames 0-16}"},
		{`seed: 1, count: "${row.n}", `, "", "frames", "[3.0, 10.0]", "{frames 3, 10}"},
		{"", "", "label", "a/../..", `framesink.location, from ${row.label}: "out/a/../../{name}/{frame}.jpg" would lead out`},
		{"", "", "label", "/etc", `"/etc" would lead out`},
		{"", "", "label", "a\x00", "NUL"},
		{"/${row.label}", "/.${row.label}", "label", ".", "would lead out"},
		{"${output}/", "", "label", "", "lacks a name between slashes"},
		{"${output}/", "", "label", "s3://other", "lacks a name between slashes"},
		{".jpg", ".${row.type}", "type", "png", "location ends in .png, but the frames are image/jpeg"},
		{"row.n", "row.other", "n", "1", `the row has no column "other"`},
	} {
		filled, err := parseWith(t, strings.Replace(perRow, c.old, c.new, 1), config.Overrides{}).Pipelines[0].WithRow(row(c.column, c.cell))
		got := fmt.Sprint(err)
		if err == nil {
			got = shownValues(filled)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.cell, got, c.want)
		}
	}
}

func TestCommasBetweenSemicolons(t *testing.T) {
	const text = `pipelines: {p: {stages: [nvdecsrc, colorconv: {dtype: float32}, framesink: {location: a.npy}]}}`
	for _, c := range []struct{ set, cell, want string }{
		{"nvdecsrc.start=${row.x}", "1:02,5", "{start 1:02.5}"},
		{"nvdecsrc.count=${row.x}", "12,0", "{count 12}"},
		{"nvdecsrc.frames=${row.x}", "3,17", "{frames 3,17}"},
		{"nvdecsrc.frames=${row.x}", "3.5", `"3.5" is not an index from 0 or a range, as in 0,10,20-29` + "\n"},
		{"nvdecsrc.times=${row.x}", "1,2", "in a table with semicolons 1,2 may be one number or two; write 1.2 for one, or 1, 2 for two"},
		{"nvdecsrc.times=${row.x}", "1, 2", "{times 1, 2}"},
		{"nvdecsrc.times=${row.x}", "1.2", "{times 1.2}"},
		{"colorconv.mean=${row.x}", "0,5", "{mean 0.5}"},
		{"framesink.location=${row.x}/a.npy", "3,17", "{location 3,17/a.npy}"},
	} {
		rows, err := table.CSV("t", strings.NewReader("path;x\na;"+c.cell), table.Needs{})
		if err != nil {
			t.Fatal(err)
		}
		filled, err := parseWith(t, text, config.Overrides{Sets: []string{c.set}}).Pipelines[0].WithRow(rows[0].Get)
		got := fmt.Sprintln(err)
		if err == nil {
			got = shownValues(filled)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s with %s: got %s, want %s", c.set, c.cell, got, c.want)
		}
	}
}

func TestStartAndEndBoundARow(t *testing.T) {
	const text = `pipelines: {p: {stages: [nvdecsrc, colorconv, framesink: {location: a.npy}]}}`
	const itself = "the pipeline itself"
	for _, c := range []struct {
		sets, table, want string
		startsFromRow     bool
	}{
		{"", "path,Start,END\na,1,2", "[{start 1} {end 2}]", true},
		{"", "path;start;end\na;0:01,5;", "[{start 0:01.5}]", true},
		{"", "path,end,label\na,2", "[{end 2}]", false},
		{"", "path,start,end\na,,", itself, false},
		{"", "path,begin\na,1", itself, false},
		{"nvdecsrc.start=0.5", "path,start,end\na,1,2", "[{start 0.5} {end 2}]", false},
		{"nvdecsrc.start=${row.from}", "path,from,start\na,3,1", "[{start 3}]", true},
		{"nvdecsrc.start=${row.from}", "path,from,start\na,,1", "[]", false},
		{"nvdecsrc.start= nvdecsrc.end=", "path,start,end\na,2024-05-01", itself, false},
		{"nvdecsrc.frames=${row.start}-${row.end}", "path,start,end\na,10,20", "[{frames 10-20}]", false},
		{"nvdecsrc.times=1.5", "path,start,end\na,1,2", "[{times 1.5} {start 1} {end 2}]", true},
		{"framesink.location=${row.start}.npy", "path,start\na,1", "[{start 1}]", true},
		{"", "path,start,end\na,2,1", "end must be later than start", false},
		{"", "path,start,end\na,1", `the row is cut off before the column "end"`, false},
		{"", "path,start\na,2024-05-01", `the column "start" bounds the row: start: "2024-05-01" is not a time`, false},
		{"", "path,end\na,soon", "to keep it as a label only, give --set nvdecsrc.end=", false},
	} {
		rows, err := table.CSV("t", strings.NewReader(c.table), table.Needs{})
		if err != nil {
			t.Fatal(err)
		}
		p := &parseWith(t, text, config.Overrides{Sets: strings.Fields(c.sets)}).Pipelines[0]
		before := shownValues(p)
		filled, err := p.WithRow(rows[0].Get)
		got := fmt.Sprint(err)
		if filled == p {
			got = itself
		} else if err == nil {
			got = fmt.Sprint(filled.Stages[0].Values)
		}
		if !strings.Contains(got, c.want) || err == nil && filled.StartsFromRow() != c.startsFromRow || shownValues(p) != before {
			t.Errorf("%q with %q: got %s, want %s and a start from the row %v", c.table, c.sets, got, c.want, c.startsFromRow)
		}
	}
}

func TestBoundsCountAsIfTheConfigHadThem(t *testing.T) {
	fingerprint := func(get func(string) (table.Cell, bool), sets ...string) string {
		filled, err := parseWith(t, good, config.Overrides{Sets: sets}).Pipelines[0].WithRow(get)
		if err != nil {
			t.Fatal(err)
		}
		return filled.Fingerprint("out")
	}
	bounded, whole := fingerprint(row("end", "2")), fingerprint(row("start", ""))
	if spelt := fingerprint(row("end", "2"), "nvdecsrc.start=${row.start}", "nvdecsrc.end=${row.end}"); bounded != spelt || bounded == whole {
		t.Error(bounded, spelt, whole)
	}
	if unbounded := fingerprint(row("end", "2"), "nvdecsrc.start=", "nvdecsrc.end="); unbounded != whole {
		t.Error(unbounded, whole)
	}
}

func TestMistakesThatNeedNoRow(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{".jpg", ".png", "location ends in .png"},
		{"end: 9", "fps: 1, every: 2", "exclude each other"},
		{"{frame}", "{frame:0${row.n}}", "${row.n} cannot stand inside a field's braces"},
		{"end: 9", `realtime: "${row.x}"`, "realtime decides whether the inputs are live, so it cannot come from a row"},
		{"end: 9", `loop: "${from}"`, "loop decides whether the inputs are live"},
		{"row.n", "row.", "lacks a column's name"},
		{"output: out", `output: "${row.label}"`, "the output folder holds the records of all rows"},
		{"output: out", `output: "s3://"`, "the output lacks a bucket"},
		{"    stages", "    inputs: ${row.path}\n    stages", "can only stand in a stage's property"},
		{"${row.n}", `\0n\0`, "NUL"},
		{"    stages", "    inputs: [@a.csv]\n    stages", "put text that starts with @ in quotes"},
		{"    stages", "    inputs: [**/*.mp4]\n    stages", "put a glob that starts with * in quotes"},
		{"vars", "manifest: maybe\nvars", "c.yaml:1:11: manifest must be true or false"},
	} {
		_, err := config.Parse("c.yaml", []byte(strings.Replace(perRow, c.old, c.new, 1)), elements.Catalog(), config.Overrides{})
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "\n") {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestChangesSeeColumnsAndTheManifest(t *testing.T) {
	before := parseWith(t, perRow, config.Overrides{})
	for _, c := range []struct{ old, new, want string }{
		{"row.n", "row.N", ""},
		{"row.n", "row.m", "p/nvdecsrc: count ${row.n} -> ${row.m}"},
		{`, frames: "${row.frames}"`, "", "p/nvdecsrc: frames ${row.frames} -> (not set)"},
		{"${row.label}", "row", "p/framesink: location out/${row.label}/{name}/{frame}.jpg -> out/row/{name}/{frame}.jpg"},
		{"vars", "manifest: no\nvars", "p/framesink: manifest true -> false"},
	} {
		after := parseWith(t, strings.Replace(perRow, c.old, c.new, 1), config.Overrides{})
		same := config.SameStages(before.Pipelines[0].Stages, after.Pipelines[0].Stages)
		if got := strings.Join(changes.Between(before, after), "\n"); got != c.want || same == strings.HasPrefix(c.want, "p/") {
			t.Errorf("got %s, %v, want %s", got, same, c.want)
		}
	}
}

func TestInputsStartAtTheConfig(t *testing.T) {
	t.Chdir(t.TempDir())
	fixtures.Write(t, nil, "@conf", "@real.mp4")
	text := strings.Replace(good, "[videos]", `["@l.txt", "@/t.csv", "@s3://b/t.csv", "@real.mp4", "v/*/", "s3://b//k"]`, 1)
	c, err := config.Parse("@conf/c.yaml", []byte(text), elements.Catalog(), config.Overrides{Vars: []string{"output=s3://b/o?{/"}})
	if err != nil {
		t.Fatal(err)
	}
	const want = "[@@conf/l.txt @/t.csv @s3://b/t.csv ./@conf/@real.mp4 ./@conf/v/*/ s3://b//k] s3://b/o?{ s3://b/o?{{/{name}/{frame:06}.jpg"
	if got := fmt.Sprintf("%v %s %s", c.Pipelines[0].Inputs, c.Output, c.Pipelines[0].Stages[3].Value("location")); got != want {
		t.Error(got)
	}
}

func TestPairsMayBeAMapping(t *testing.T) {
	for written, want := range map[string]string{
		`{txt: caption, cls: "${q}"}`: "txt=caption,cls=80",
		`"txt=caption"`:               "txt=caption",
		`{txt: "a,b"}`:                "c.yaml:10:32: a key of sidecars cannot have a comma or = in it, nor a value a comma",
	} {
		c, err := config.Parse("c.yaml", []byte(strings.Replace(good, "{location", "{sidecars: "+written+", location", 1)), elements.Catalog(), config.Overrides{})
		got := fmt.Sprint(err)
		if err == nil {
			got = c.Pipelines[0].Stages[3].Value("sidecars")
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func BenchmarkWithRow(b *testing.B) {
	c, get := parseWith(b, perRow, config.Overrides{}), row()
	for b.Loop() {
		filled, _ := c.Pipelines[0].WithRow(get)
		filled.Fingerprint(c.Output)
	}
}
