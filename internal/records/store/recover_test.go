package store

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

const (
	recordOfA = `{"version":1,"pipeline":"p","name":"a","source":"/a.mp4","size":1,"status":"done","error":"","frames":1,"config":"c","files":[{"prefix":"a/","numbers":"0","suffix":".jpg"}]}` + "\n"
	frameOfA  = `{"version":1,"pipeline":"p","name":"a","source":"/a.mp4","frame":0,"path":"a/0.jpg"}` + "\n"
	frameOfB  = `{"version":1,"pipeline":"p","name":"b","source":"/b.mp4","frame":0,"path":"b/0.jpg"}` + "\n"
)

// recoverFolder makes a folder of files, opens and closes it as the whole job, and returns the files that are left.
func recoverFolder(t *testing.T, files map[string]string) map[string]string {
	folder := t.TempDir()
	for name, content := range files {
		if err := storage.Put(t.Context(), filepath.Join(folder, name), "", strings.NewReader(content)); err != nil {
			t.Fatal(err)
		}
	}
	s, err := Open(t.Context(), folder, records.Whole)
	if err == nil {
		err = s.Close(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	left := map[string]string{}
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, _ error) error {
		if content, err := os.ReadFile(filepath.Join(folder, name)); err == nil {
			left[name] = string(content)
		}
		return nil
	})
	return left
}

// The logs are spelt out, because a folder that an older release was killed in must be repaired too.
func TestOpenRepairsWhatAKilledRunLeft(t *testing.T) {
	const split = "-00001-of-00002"
	for name, c := range map[string]struct{ before, after map[string]string }{
		"an unfinished input loses only its own files": {
			map[string]string{
				"inputs.jsonl": recordOfA + `{"version":1,"pipel`, "manifest.jsonl": frameOfA + frameOfB,
				".framepipe/task.json":            `{"version":1,"changes":[{"remove":["0.tar"]}]}`,
				".framepipe/task/0-of-1-1-.trail": "p\x00a\x000-of-1-1-\x000:a/0.jpg\x00",
				".framepipe/task/0-of-1-2-.trail": "p\x00b\x000-of-1-2-\x000:b/0.jpg\x00used:b/1.jpg\x000:b/2.jpg",
				"0.tar":                           "unrecorded", "a/0.jpg": "recorded", "b/0.jpg": "unrecorded", "b/1.jpg": "the user's", "b/2.jpg": "the user's",
				storage.Staged("b/1.jpg", "0-of-1-2-"): "staged",
			},
			map[string]string{"inputs.jsonl": recordOfA, "manifest.jsonl": frameOfA, "a/0.jpg": "recorded", "b/1.jpg": "the user's", "b/2.jpg": "the user's"},
		},
		"a journal is finished from the middle": {
			map[string]string{
				".framepipe/task.journal": `{"version":1,"staged":[{"mark":"m-","files":[{"prefix":"a/","numbers":"0,1","suffix":".jpg"}]}],` +
					`"remove":[{"prefix":"old/a.jpg"}],"records":{"mark":"e-","files":[{"prefix":"inputs.jsonl"}]}}`,
				"a/0.jpg": "new", "a/1.jpg": "old", storage.Staged("a/1.jpg", "m-"): "new", "old/a.jpg": "old",
				"inputs.jsonl": "", storage.Staged("inputs.jsonl", "e-"): recordOfA,
			},
			map[string]string{"inputs.jsonl": recordOfA, "a/0.jpg": "new", "a/1.jpg": "new"},
		},
		"a task of another split is repaired too": {
			map[string]string{
				"inputs" + split + ".jsonl": recordOfA, "manifest" + split + ".jsonl": frameOfB, "a/0.jpg": "recorded", "b/0.jpg": "unrecorded",
				".framepipe/task" + split + ".json":            `{"version":1,"changes":null}`,
				".framepipe/task" + split + "/1-of-2-1-.trail": "p\x00b\x001-of-2-1-\x000:b/0.jpg\x00",
			},
			map[string]string{"inputs" + split + ".jsonl": recordOfA, "a/0.jpg": "recorded"},
		},
		"the first release's undo log takes an input out of a shard": {
			map[string]string{
				".framepipe/folder.json": `{"version":1,"changes":[{"inputs":[{"pipeline":"p","name":"b"}],"thin":["0.tar"]}]}`,
				"inputs.jsonl":           recordOfA + `{"version":1,"pipeline":"p","name":"b","status":"done"}` + "\n", "0.tar": "samples of b", "a/0.jpg": "recorded",
			},
			map[string]string{"inputs.jsonl": recordOfA, "a/0.jpg": "recorded"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := recoverFolder(t, c.before); !maps.Equal(got, c.after) {
				t.Errorf("got %q\nwant %q", got, c.after)
			}
		})
	}
}
