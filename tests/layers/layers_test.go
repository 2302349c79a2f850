// Package layers checks the shape of the code: the size of each package, and that imports run downward.
package layers

import (
	"bytes"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

const module = "github.com/framepipe/framepipe"

// layers lists the packages from the bottom up. A name stands for the folders below it too.
var layers = []struct{ name, packages string }{
	{"ground", "address backend cuda dynlib frame packed storage version wait"},
	{"engine", "codec convert jpeg output probe sample scene source transform"},
	{"glue", "gst property"},
	{"running", "batch bench config describe doctor helper inputs live play preview records report runner watch"},
	{"fronts", ". cli cmd configs elements plugin"},
}

// lowestWithGStreamer is the first layer that may import go-gst.
const lowestWithGStreamer = 2

// layerOf returns the index of a folder's layer, or -1.
func layerOf(folder string) int {
	top, _, _ := strings.Cut(strings.TrimPrefix(folder, "internal/"), "/")
	for i, layer := range layers {
		if slices.Contains(strings.Fields(layer.packages), top) {
			return i
		}
	}
	return -1
}

// sources returns the contents of the product's Go, C and CUDA files, by their paths in the checkout.
func sources(t *testing.T) map[string][]byte {
	files := map[string][]byte{}
	fixtures.Check(t, fs.WalkDir(os.DirFS("../.."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bench", "build", "tests"}, name):
			return fs.SkipDir
		case slices.Contains([]string{".go", ".c", ".h", ".cu"}, path.Ext(name)) && !strings.HasSuffix(name, "_test.go"):
			files[name] = fixtures.Read(t, "../..", name)
		}
		return nil
	}))
	if files["cmd/pipeline/main.go"] == nil {
		t.Fatal("the sources were not found")
	}
	return files
}

func TestNoPackageIsTooLarge(t *testing.T) {
	const limit = 2500
	lines := map[string]int{}
	for name, text := range sources(t) {
		lines[path.Dir(name)] += bytes.Count(text, []byte("\n"))
	}
	for folder, count := range lines {
		if count > limit {
			t.Errorf("%s has %d lines without its tests, and the limit is %d", folder, count, limit)
		}
	}
}

func TestImportsRunDownward(t *testing.T) {
	for name, text := range sources(t) {
		layer := layerOf(path.Dir(name))
		if path.Ext(name) != ".go" {
			continue
		} else if layer < 0 {
			t.Errorf("%s is in no layer; add its package to this test's list", name)
			continue
		}
		for _, spec := range fixtures.Must(parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)).Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			folder, ours := strings.CutPrefix(imported, module)
			other := layerOf(path.Clean("./" + folder))
			if ours && (other > layer || other < 0) || strings.HasPrefix(imported, "github.com/go-gst/") && layer < lowestWithGStreamer {
				t.Errorf("%s is in the %s layer, and must not import %s", name, layers[layer].name, imported)
			}
		}
	}
}
