package records

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

const (
	doneLine = `{"version":1,"pipeline":"p","name":"a\udce9","source":"/v/a.mp4","size":7,"mtime":"2030-01-02T03:04:05.6Z","status":"done","error":"",` +
		`"frames":11,"config":"c","backends":{"nvdecsrc":["cpu"]},"labels":{"x":[1]},"locations":["{name}/{frame:03}.jpg"],` +
		`"files":[{"prefix":"a/","numbers":"000-090/10,095","suffix":".jpg"},{"prefix":"a.npy"}],"shards":["0.tar"]}`
	pendingLine = `{"version":1,"pipeline":"p","name":"b","source":"s3://b/b","status":"pending","files":[{"prefix":"b/","numbers":"1,3-8"}]}`
	frameLine   = `{"version":1,"pipeline":"p","name":"a","source":"/v/a.mp4","frame":0,"time":0,"width":2,"height":2,"path":"a/0.jpg","sink":"s"}`
)

// checkListsItsFiles matters because what a record lists is deleted when its input is redone.
func checkListsItsFiles(t *testing.T, s Series) {
	const enough = 2000
	first, _, _ := strings.Cut(strings.NewReplacer("-", ",", "/", ",").Replace(s.Numbers), ",")
	var paths []string
	for path := range Expand([]Series{s}) {
		paths = append(paths, path)
		if len(paths) == enough {
			break
		}
	}
	if len(paths) == 0 || paths[0] != string(s.Prefix)+first+string(s.Suffix) && s.Numbers != "" || len(paths) < enough && !slices.Contains(paths, s.Last()) {
		t.Fatalf("%+v gives %q, and as its last %q", s, paths, s.Last())
	}
}

func FuzzRecords(f *testing.F) {
	for _, seed := range []string{doneLine, pendingLine, frameLine, `{"version":2}`, `{"version":1,"name":null}`, `null`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		r, err := Parse(line)
		if err != nil {
			if !errors.Is(err, ErrUnreadable) {
				t.Fatalf("%v is not marked", err)
			}
			return
		}
		for _, s := range r.Files {
			checkListsItsFiles(t, s)
		}
		// A record is written again when its shard changes, and must then stay as it is.
		written, err := json.Marshal(r)
		if err != nil {
			t.Fatal(err)
		}
		again, err := Parse(written)
		if err != nil || again.Key != r.Key || !slices.Equal(again.Files, r.Files) || again.Status != r.Status || !again.Modified.Equal(r.Modified) {
			t.Fatalf("%s is read as %+v: %v", written, again, err)
		}
	})
}

func FuzzManifestKeys(f *testing.F) {
	f.Add([]byte(frameLine), "a", "p")
	f.Add([]byte(`{"name":"a","source":"s","version":1,"pipeline":"q"}`), `a","source":"`, "\xff")
	f.Fuzz(func(t *testing.T, before []byte, name, pipeline string) {
		want := Key{Text(pipeline), Text(name)}
		line, err := json.Marshal(manifestStart{Version, want, "/v/a.mp4"})
		if err != nil || !utf8.Valid(line) {
			t.Fatalf("%q: %v", line, err)
		}
		var keys ManifestKeys
		if _, err := keys.Of(before); err != nil {
			keys = ManifestKeys{} // as the file is refused
		}
		for range 2 { // the second time by its start alone
			if got, err := keys.Of(bytes.Clone(line)); got != want || err != nil {
				t.Fatalf("%s has the key %q: %v", line, got, err)
			}
		}
	})
}

func FuzzSeries(f *testing.F) {
	f.Add("a/000.jpg\na/010.jpg\na/020.jpg\na/021.jpg\na/7.jpg\nplain\n1-2/x.mp4\nb0000000000000000000000001\n\xff9")
	f.Fuzz(func(t *testing.T, lines string) {
		want := map[string]bool{}
		var paths Paths
		for path := range strings.SplitSeq(lines, "\n") {
			if !want[path] {
				paths.Add(path)
			}
			want[path] = true
		}
		line, _ := json.Marshal(Record{Version: Version, Files: paths.Series()})
		r, err := Parse(line)
		if got := slices.Sorted(Expand(r.Files)); err != nil || !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("%s gives %q: %v", line, got, err)
		}
	})
}
