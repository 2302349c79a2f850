package inputs

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/inputs/table"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

// inFolder changes to a new folder with those files.
func inFolder(t *testing.T, files string) {
	t.Chdir(t.TempDir())
	for _, file := range strings.Fields(files) {
		write(t, file, "video")
	}
}

func find(t testing.TB, options Options, specs ...string) *Listing {
	t.Helper()
	listing, err := Find(t.Context(), Entries(specs...), options)
	check(t, err)
	return listing
}

func namesOf(inputs []*Input) string {
	var names []string
	for _, in := range inputs {
		if in.Err != nil {
			names = append(names, fmt.Sprintf("(%s: %v)", in.Source(), in.Err))
		} else {
			names = append(names, in.Name)
		}
	}
	return strings.Join(names, " ")
}

func named(t *testing.T, options Options, specs ...string) string {
	t.Helper()
	inputs := find(t, options, specs...).Inputs
	Name(inputs, nil, nil)
	return namesOf(inputs)
}

func TestScansTakeTheFilesOfCamcordersAndActionCameras(t *testing.T) {
	inFolder(t, "v/a.dav v/b.insv v/c.LRV v/d.360 v/e.MOD v/f.tod v/g.thm")
	if got := named(t, Options{}, "v"); got != "a b c d e f" {
		t.Errorf("got %s", got)
	}
}

func TestFilesFoldersAndGlobs(t *testing.T) {
	inFolder(t, `v/a.mp4 v/b.MKV v/notes.txt v/raw.dat v/.hidden.mp4 v/.git/x.mp4 v/cats/c.mp4 v/cats/old/d.mp4 v/dogs/e.jpg v/out/f.mp4 v/out/g.jpg
		odd[1]/x[2].mp4 odd[1]/x2.mp4 odd1/wrong.mp4 @at.mp4 docs/read.me`)
	check(t, os.Symlink("..", "v/cats/loop"))
	for specs, want := range map[string]string{
		"v":                          "a b cats/c cats/old/d dogs/e",
		"v/raw.dat ./v/raw.dat":      "raw",
		"v/dogs v/dogs/e.jpg v/*.*":  "e a b",
		"v/*.mp4":                    "a",
		"v/*.dat":                    "raw",
		"v/**/*.mp4":                 "a cats/c cats/old/d",
		"v/**":                       "a b cats/c cats/old/d dogs/e",
		"v/*/":                       "cats/c cats/old/d dogs/e",
		"v/c*":                       "cats/c cats/old/d",
		"v/{cats/old,dogs}/?.*":      "cats/old/d dogs/e",
		"v/.h*":                      ".hidden",
		"v/cats/../*.mp4":            "a",
		"*/a.mp4":                    "v/a",
		"odd[1]/x[2].mp4":            "x[2]",
		"odd[1]/*.mp4":               "x2 x[2]",
		"@at.mp4":                    "@at",
		"v/out":                      "f",
		"v/out/*.jpg":                "(v/out/*.jpg: pictures in the output folder count as earlier output, and there is no other input; write to another folder)",
		"odd[1]/no.mp4 v/*.avi docs": "(odd[1]/no.mp4: no such file or directory) (v/*.avi: no video file matches the pattern) (docs: the folder holds no video files)",
		"no/*.mp4":                   "(no/*.mp4: no such file or directory)",
		"v/[a.mp4":                   "(v/[a.mp4: no such file or directory, and as a pattern it has an unclosed [ or {)",
	} {
		if got := named(t, Options{Output: "v/out"}, strings.Fields(specs)...); got != want {
			t.Errorf("%s gives %s, want %s", specs, got, want)
		}
	}
	if l := find(t, Options{}, "v"); l.Ignored != 2 || l.IgnoredExample != "v/notes.txt" || l.Inputs[0].Size() != 5 || l.Inputs[0].Listed() {
		t.Errorf("%+v", l)
	}
	if got := named(t, Options{MayBeEmpty: true}, "docs", "v/*.avi", "no"); got != "(no: no such file or directory)" {
		t.Error(got)
	}
}

func TestPicturesInTheOutputFolderAreEarlierOutput(t *testing.T) {
	inFolder(t, "ph/a.png ph/b.jpg ph/notes.txt")
	l := find(t, Options{Output: "ph"}, "ph")
	if got := namesOf(l.Inputs); !strings.HasPrefix(got, "(ph: pictures in the output folder count as earlier output") || l.Ignored != 1 || l.IgnoredExample != "ph/notes.txt" {
		t.Errorf("%s, and %+v", got, l)
	}
}

func TestListsAndTables(t *testing.T) {
	inFolder(t, "set/v/a.mp4 here.mp4")
	write(t, "set/l.txt", "v/a.mp4\n./v/a.mp4\nhere.mp4\nv\nhttps://h/x/a.mp4?sig=1\nhttps://h/x/a.mp4?sig=2\n")
	write(t, "set/t.CSV", "name,path,start\n,v/a.mp4,1\n,v/a.mp4,2\nclass/./first,v/a.mp4,3\na,v/b.mp4,4\n")
	write(t, "empty.csv", "path\n")
	if got := named(t, Options{}, "@set/l.txt", "set/v", "@empty.csv"); got != "a here v a.mp4 (empty.csv: the file lists no inputs)" {
		t.Error(got)
	}
	if got := named(t, Options{}, "set/v", "here.mp4", "@set/t.CSV"); !strings.HasPrefix(got, "here a.mp4 a-") {
		t.Errorf("a table's source was also taken from a scan: %s", got)
	}
	listed := find(t, Options{}, "@set/l.txt").Inputs
	for i, want := range []string{"5 <nil>", "0 no such file or directory; relative paths in set/l.txt start at its folder, and not at the working directory, which has here.mp4", "0 is a directory; a list or a table names files"} {
		if info, err := listed[i].Stat(t.Context()); fmt.Sprint(info.Size, err) != want || !listed[i].Listed() || listed[i].Size() != 0 {
			t.Errorf("%s: %v, %v", listed[i].Source(), info, err)
		}
	}

	rows := find(t, Options{Needs: table.Needs{Columns: []string{"start"}}}, "@set/t.CSV", "@./set/t.CSV").Inputs
	Name(rows, nil, nil)
	if got, want := namesOf(rows), fmt.Sprintf("a.mp4 %s class/first a", candidatesOf(rows[0]).hashed()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	absolute, _ := filepath.Abs("set/v/a.mp4")
	path, _ := rows[1].Row.Get("Path")
	if source, key := rows[1].Recorded(); source != absolute || key != "" || rows[1].Location != "set/v/a.mp4" || path.Text != "v/a.mp4" || string(rows[1].Row.LabelsJSON()) != `{"start":"2"}` {
		t.Errorf("%+v", rows[1])
	}
}

func TestListsAndTablesThatAreRefused(t *testing.T) {
	inFolder(t, "a.mp4 l.txt")
	write(t, "twice.csv", "path,name\na,x/y\nb,z\nc,x//y\n")
	write(t, "up.csv", "path,name\na,x/../../y\n")
	write(t, "root.jsonl", `{"path": "a", "name": "/y"}`)
	write(t, "t.csv", "path,label,begin,start time\na,1,2,3\n")
	for _, c := range []struct{ spec, column, want string }{
		{"@twice.csv", "", `twice.csv:4: the name "x/y" is also that of twice.csv:2`},
		{"@up.csv", "", `up.csv:2: the name "x/../../y" would lead out`},
		{"@root.jsonl", "", `root.jsonl:1: the name "/y" would lead out`},
		{"@no.txt", "", "no.txt: no such file or directory"},
		{"@t.xlsx", "", "t.xlsx: a table must be plain .csv"},
		{"@https://h/l.txt?sig=s3cret", "", "https://h/l.txt?sig=***: a list or a table must be a file or on s3://"},
		{"@t.csv", "start_time", `t.csv:1: the config needs the column "start_time", which is missing; the nearest is "start time"`},
		{"@l.txt", "start", `l.txt: the config needs the column "start", so its inputs must come from a table`},
		{"a.mp4", "start", `a.mp4: the config needs the column "start"`},
	} {
		if _, err := Find(t.Context(), Entries(c.spec), Options{Needs: table.Needs{Columns: strings.Fields(c.column)}}); !strings.HasPrefix(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestKeysOfURLs(t *testing.T) {
	inFolder(t, "")
	write(t, "l.txt", "S3://b/x/a?b@c#key=1.mp4\nhttps://me:pw@h/get?id=1&X-Amz-Signature=s3cret\nrtsp://nvr/live?token=1\nrtsp://nvr/live?token=2\nrtsp://me:pw@nvr/live?token=2\n")
	all := find(t, Options{}, "@l.txt").Inputs
	Name(all, nil, nil)
	if len(all) != 4 || all[2].Name == all[3].Name {
		t.Fatal(namesOf(all))
	}
	if source, key := all[0].Recorded(); source != "s3://b/x/a?b@c#key=1.mp4" || key != "" || all[0].Name != "a?b@c#key=1" {
		t.Error(source, key, all[0].Name)
	}
	if source, key := all[1].Recorded(); source != "https://me:***@h/get?id=***&X-Amz-Signature=***" || len(key) != 64 || all[1].Key() != "https://h/get?id=1" {
		t.Error(source, key, all[1].Key())
	}
}

func TestStatAsksAServer(t *testing.T) {
	modified := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/a.mp4" || r.Method != http.MethodHead {
			http.Error(w, "refused", http.StatusForbidden)
			return
		}
		http.ServeContent(w, r, "", modified, strings.NewReader("video"))
	}))
	defer server.Close()
	all := find(t, Options{}, server.URL+"/a.mp4", server.URL+"/b.mp4").Inputs
	if info, err := all[0].Stat(t.Context()); err != nil || info.Size != 5 || !info.Modified.Equal(modified) {
		t.Error(info, err)
	}
	if info, err := all[1].Stat(t.Context()); err != nil || info.Size != 0 || !info.Modified.IsZero() {
		t.Error(info, err)
	}
}

func TestAMissingFileNamesTheLikelyCause(t *testing.T) {
	const composed, decomposed = "caf\u00e9", "cafe\u0301"
	const isTable = "set/l.txt looks like a table"
	inFolder(t, "set/v/a.mp4 set/\u1112\u1161\u11ab.mp4 set/"+composed+".mp4 set/"+decomposed+"s/a.mp4")
	for written, want := range map[string]string{
		`C:\clips\a.mp4`:        "this is a Windows path",
		`d:/clips/a.mp4`:        "this is a Windows path",
		`\\nas\clips\a.mp4`:     "this is a Windows path",
		`v\a.mp4`:               "write / between folders",
		"~/clips/a.mp4":         "only a shell expands ~,",
		"~ann/a.mp4":            "only a shell expands ~ann,",
		decomposed + ".mp4":     "are decomposed (Unicode NFD), but seem to be composed (NFC) on disk",
		composed + "s/a.mp4":    "are composed (Unicode NFC), but seem to be decomposed (NFD) on disk",
		composed + "-other.mp4": "",
		"\ud55c.mp4":            "are composed (Unicode NFC)",
		"caf\u00e8.mp4":         "",
		"~a.mp4":                "",
		"v/one, two.mp4":        "",
	} {
		write(t, "set/l.txt", written)
		write(t, "set/t.tsv", "path\tx\n"+written)
		// The last is how a config in that folder gives it.
		for _, spec := range []string{"@set/l.txt", "@set/t.tsv", "set/" + written} {
			expectMissing(t, spec, want)
		}
	}
	for _, line := range []string{
		"path,label", "File Name", "v/a.mp4,cat", "v/gone.MP4 3", "cat\tv/a.mp4", `{"path": "v/a.mp4"}`, "v/a.mp4;" + strings.Repeat("a cat ", 50),
	} {
		write(t, "set/l.txt", line)
		expectMissing(t, "@set/l.txt", isTable)
	}
	expectMissing(t, "~/clips/*.mp4", "only a shell expands ~,")
	if _, err := Find(t.Context(), Entries("@~/clips.csv"), Options{}); !strings.Contains(fmt.Sprint(err), "only a shell expands ~,") {
		t.Error(err)
	}
}

// expectMissing takes an empty cause for none.
func expectMissing(t *testing.T, spec, cause string) {
	t.Helper()
	in := find(t, Options{}, spec).Inputs[0]
	_, err := in.Stat(t.Context())
	if _, got, _ := strings.Cut(fmt.Sprint(err), "; "); err == nil || !strings.Contains(got, cause) || cause == "" && got != "" {
		t.Errorf("%s, from %s: got %v, want %q", in.Location, spec, err, cause)
	}
}
