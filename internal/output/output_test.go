package output

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/shard"
)

func TestTemplate(t *testing.T) {
	id := frame.Identity{Input: frame.Input{Name: "a/{time}"}, Index: 1234, Clip: 5, Time: 61999600 * time.Microsecond}
	for text, want := range map[string]string{
		"{name}/{frame:06}.jpg":    "a/{time}/001234.jpg",
		"{frame:02}-{frame}":       "1234-1234",
		"{clip:03}/{n:02}":         "005/09",
		"{time}_{time:08}":         "62.000_0062.000",
		"{{frame}}{{{frame}}}":     "{frame}{1234}",
		Escape("}{name}{") + "%d$": "}{name}{%d$",
	} {
		template, err := ParseTemplate(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := template.Path(id, 9); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"", "{", "a}", "{}", "{nme}", "{frame:}", "{frame:6}", "{frame:0x}", "{frame:099}", "{name:03}"} {
		if _, err := ParseTemplate(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestNameStaysInItsFolder(t *testing.T) {
	template, _ := ParseTemplate("out/{name}/x")
	for _, name := range []string{"", ".", "..", "../a", "a/../..", "/etc"} {
		if path, err := template.Path(frame.Identity{Input: frame.Input{Name: name}}, 0); err == nil {
			t.Errorf("%q gives %s", name, path)
		}
	}
}

func TestClaimsAgreeWithAPlainSet(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	var claims Claims
	pieces := []string{"a", "/", "0", "1", "64", "007", ".", ".jp2", "999999999999999999"}
	for range 50000 {
		path := "x"
		for range random.IntN(6) {
			path += pieces[random.IntN(len(pieces))]
		}
		if len(seen)%3 == 0 {
			claims.Drop(path)
			delete(seen, filepath.Clean(path))
		}
		if isNew := claims.Claim(path); isNew == seen[filepath.Clean(path)] {
			t.Fatalf("%q: new is %v", path, isNew)
		}
		seen[filepath.Clean(path)] = true
	}
}

func TestClaimsOfConsecutiveFramesShareMemory(t *testing.T) {
	var claims Claims
	for i := range 6400 {
		claims.Claim(fmt.Sprintf("out/v2/%06d.jpg", i))
	}
	if len(claims.blocks) != 100 {
		t.Errorf("%d blocks", len(claims.blocks))
	}
}

func TestFramesAreWrittenSideBySideFromCopies(t *testing.T) {
	folder := t.TempDir()
	template, _ := ParseTemplate(Escape(folder) + "/{frame}.bin")
	var begun sync.WaitGroup
	begun.Add(writesAtOnce)
	proceed := make(chan struct{})
	files := (&Destination{Template: template, Claim: func(string, Use) error { return nil }, Aside: func(write func()) {
		begun.Done()
		<-proceed
		write()
	}}).Files()
	lent := []byte{0}
	for i := range 1 + writesAtOnce {
		lent[0] = byte(i)
		if _, err := files.Write(shard.Frame{Identity: frame.Identity{Index: int64(i)}, Data: lent}); err != nil {
			t.Fatal(err)
		}
	}
	begun.Wait()
	close(proceed)
	files.Close()
	for i := range 1 + writesAtOnce {
		if data, err := os.ReadFile(fmt.Sprintf("%s/%d.bin", folder, i)); string(data) != string([]byte{byte(i)}) {
			t.Errorf("frame %d holds %v: %v", i, data, err)
		}
	}
}

func TestAFailedWriteIsReportedWhereverItComes(t *testing.T) {
	const frames = 5 * writesAtOnce
	for _, bad := range []int{0, 1, frames / 2, frames - 1} {
		folder := t.TempDir()
		if err := os.Mkdir(fmt.Sprintf("%s/%d.bin", folder, bad), 0o755); err != nil {
			t.Fatal(err)
		}
		template, _ := ParseTemplate(Escape(folder) + "/{frame}.bin")
		files := (&Destination{Template: template, Claim: func(string, Use) error { return nil }}).Files()
		var err error
		var next int64
		for ; next < frames && err == nil; next++ {
			_, err = files.Write(shard.Frame{Identity: frame.Identity{Index: next}})
		}
		refused := err != nil
		if !refused {
			err = files.End()
		}
		files.Close()
		// A frame that is refused gets no line in the manifest.
		if info, err := os.Stat(fmt.Sprintf("%s/%d.bin", folder, next-1)); refused && err == nil && !info.IsDir() {
			t.Errorf("frame %d was refused, and yet written", next-1)
		}
		drafts, _ := filepath.Glob(folder + "/.*")
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("/%d.bin: is a directory", bad)) || drafts != nil {
			t.Errorf("frame %d gave %v, and left %v", bad, err, drafts)
		}
	}
}

// BenchmarkFiles writes frames of the sizes of a small JPEG and a 1080p one. With update, they go one at a time.
func BenchmarkFiles(b *testing.B) {
	for _, size := range []int{30_000, 300_000} {
		for _, update := range []bool{true, false} {
			b.Run(fmt.Sprintf("%d bytes/update=%v", size, update), func(b *testing.B) {
				template, _ := ParseTemplate(Escape(b.TempDir()) + "/{frame}.jpg")
				files := (&Destination{Template: template, Update: update, Claim: func(string, Use) error { return nil }}).Files()
				defer files.Close()
				for f := (shard.Frame{Data: make([]byte, size)}); b.Loop(); f.Index++ {
					if _, err := files.Write(f); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestFilesReplaceEarlierRunsAndLeaveNoPieces(t *testing.T) {
	folder := t.TempDir()
	template, _ := ParseTemplate(Escape(folder) + "/{frame}.bin")
	files := (&Destination{Template: template, Claim: func(string, Use) error { return nil }}).Files
	for _, data := range []string{"the first run", "second"} {
		if _, err := files().Write(shard.Frame{Data: []byte(data)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(filepath.Join(folder, "1.bin"), 0o755); err != nil {
		t.Fatal(err)
	}
	if _, err := files().Write(shard.Frame{Identity: frame.Identity{Index: 1}}); err == nil || !strings.Contains(err.Error(), "1.bin: is a directory") {
		t.Errorf("writing over a folder: %v", err)
	}
	entries, _ := os.ReadDir(folder)
	if data, _ := os.ReadFile(filepath.Join(folder, "0.bin")); string(data) != "second" || len(entries) != 2 {
		t.Errorf("%q among %v", data, entries)
	}
}
