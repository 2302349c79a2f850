package template

import (
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
)

func TestFlatNamesAreUniqueAndAreRecognised(t *testing.T) {
	template, long := parse(t, "/out/{name:flat}_{frame:06}.jpg"), strings.Repeat("видео/", 40)
	owners := map[string]string{}
	for _, name := range []string{"a/b", "a__b", "a_/b", "a/_b", "a___b", "a/b/c", "a__b/c", "a/b__c", "a_b", long + "a", long + "b"} {
		path, err := template.Path(frame.Identity{Input: frame.Input{Name: name}, Index: 7}, 0)
		if _, fits := template.Matcher(name).Match(path); err != nil || !fits || strings.Count(path, "/") != 2 || len(path) > 200 || owners[path] != "" {
			t.Errorf("%q gives %q, %v; matched: %t; taken by %q", name, path, err, fits, owners[path])
		}
		owners[path] = name
	}
	if owners["/out/a__b_000007.jpg"] != "a/b" || owners["/out/a_b_000007.jpg"] != "a_b" {
		t.Errorf("plain names have changed: %q", owners)
	}
}
