package elements

import (
	"flag"
	"regexp"
	"testing"

	"github.com/framepipe/framepipe/internal/describe"
	"github.com/framepipe/framepipe/tests/fixtures"
)

var update = flag.Bool("update", false, "rewrite the property tables in docs/elements.md")

func TestTheReferenceListsTheDeclaredProperties(t *testing.T) {
	path := fixtures.Root("docs", "elements.md")
	page := string(fixtures.Read(t, path))
	for _, element := range Catalog() {
		found := regexp.MustCompile(`(?ms)^## ` + element.Name + `$.*?^(\| Property .*?\n)\n`).FindStringSubmatchIndex(page)
		if found == nil {
			t.Fatalf("%s has no table", element.Name)
		}
		if want := describe.Table(element); *update {
			page = page[:found[2]] + want + page[found[3]:]
		} else if page[found[2]:found[3]] != want {
			t.Errorf("the table of %s is out of date; run 'go test ./elements -update'", element.Name)
		}
	}
	if *update {
		fixtures.Write(t, []byte(page), path)
	}
}
