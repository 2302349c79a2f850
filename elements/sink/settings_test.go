package sink

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
)

func valuesOf(text string) (values []property.Value) {
	for field := range strings.FieldsSeq("location=" + text) {
		name, value, _ := strings.Cut(field, "=")
		values = append(values, property.Value{Name: name, Text: value})
	}
	return values
}

func settingsOf(text string) output.Settings { return table.Apply(valuesOf(text)).parse() }

func says(err error, want string) bool {
	return (err == nil) == (want == "") && strings.Contains(fmt.Sprint(err), want)
}

func TestKinds(t *testing.T) {
	for _, c := range []struct {
		values string
		kind   output.Kind
		live   string
	}{
		{"{frame}.jpg", output.Files, ""},
		{table.Defaults.location, output.Files, ""},
		{"{name}.jpg", output.Files, "the same path"},
		{"{name}.jpg update=true", output.Files, ""},
		{"./-", output.Files, "the same path"},
		{"{frame}.jpg sidecars=txt=caption", output.Files, "sidecars are not for live inputs"},
		{"s3://bucket/{frame}.jpg", output.Files, "cannot go to s3://"},
		{"-", output.Stdout, ""},
		{"{name}.npy", output.Array, "a live input does not"},
		{"all.tar", output.OwnTar, "need {name} and {shard}"},
		{"{name}.tar", output.OwnTar, "need {name} and {shard}"},
		{"{name}/{utc:%F}/{shard}.TAR sample=clip", output.OwnTar, ""},
		{"{name}-{shard}.tar sample=input", output.OwnTar, "cannot be one sample"},
		{"{shard:06}.tar", output.PooledTar, "need {name} and {shard}"},
	} {
		values, settings := valuesOf(c.values), settingsOf(c.values)
		if err := Class.Describe().Check(values, property.Media{Type: property.AnyMedia}); err != nil || settings.Kind() != c.kind || !says(settings.CheckLive(), c.live) {
			t.Errorf("%s is of kind %d: %v; live: %v", c.values, settings.Kind(), err, settings.CheckLive())
		}
	}
	if !slices.Equal(settingsOf("x.tar sidecars=.txt=caption,meta.json=meta").Columns(), []string{"caption", "meta"}) {
		t.Error("the columns are wrong")
	}
}

func TestValuesThatCannotWork(t *testing.T) {
	for values, want := range map[string]string{
		"{shard}.jpg":                    "only for a location that ends in .tar",
		"{frame}.npy":                    "an array holds a whole input",
		"{name}/{clip}.tar":              "a shard holds many frames",
		"{utc}-{shard}.tar":              "no field but {shard}",
		"{shard}.tar shard-size=0":       "a shard needs a size",
		"{shard}.tar shard-size=256":     "has no unit",
		"{shard}.tar update=true":        "not for numbered shards",
		"- max-age=1h":                   "standard output is none",
		"- sidecars=txt=caption":         "no room for sidecars",
		"x.tar sidecars=caption":         "not an extension and a column",
		"x.tar sidecars=../x=caption":    "not an extension and a column",
		"x.tar sidecars=txt=a,TXT=b":     "given twice",
		"x.tar sidecars=json=a":          "has a .json already",
		"{frame}.jpg sidecars=jpg=label": "cannot end in .jpg",
		"x.npy":                          "an array holds pixels, but the frames are image/jpeg",
	} {
		if err := Class.Describe().Check(valuesOf(values), property.Media{Type: "image/jpeg"}); !says(err, want) {
			t.Errorf("%s: %v, want %q", values, err, want)
		}
	}
}
