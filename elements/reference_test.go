package elements

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/describe"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/tests/fixtures"
)

var update = flag.Bool("update", false, "rewrite the property tables in docs/elements.md")

// table lists an element's properties in Markdown.
func table(element property.Element) string {
	text := "| Property | Values | Default | Meaning |\n|---|---|---|---|\n"
	for _, p := range element.Properties {
		values, initial := describe.AcceptedValues(p), ""
		if p.Kind == property.KindEnum || p.Kind == property.KindBool {
			values = "`" + strings.ReplaceAll(values, ", ", "`, `") + "`"
		}
		if p.Default != "" {
			initial = "`" + p.Redact(p.Default) + "`"
		}
		text += fmt.Sprintf("| `%s` | %s | %s | %s |\n", p.Name, values, initial, p.Help)
	}
	return text
}

func TestTheReferenceListsTheDeclaredProperties(t *testing.T) {
	path := fixtures.Root("docs", "elements.md")
	page := string(fixtures.Read(t, path))
	for _, element := range Catalog() {
		if *update && !strings.Contains(page, "\n## "+element.Name+"\n") {
			page += fmt.Sprintf("\n## %s\n\n%s.\n\n%s\n", element.Name, element.Summary, table(element))
		}
		found := regexp.MustCompile(`(?ms)^## ` + element.Name + `$.*?^(\| Property .*?\n)\n`).FindStringSubmatchIndex(page)
		if found == nil {
			t.Fatalf("%s has no table; run 'go test ./elements -update'", element.Name)
		}
		if want := table(element); *update {
			page = page[:found[2]] + want + page[found[3]:]
		} else if page[found[2]:found[3]] != want {
			t.Errorf("the table of %s is out of date; run 'go test ./elements -update'", element.Name)
		}
	}
	if *update {
		fixtures.Write(t, []byte(page), path)
	}
}
