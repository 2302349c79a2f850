package output

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/rolling"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openFiles(t testing.TB, folder string, update bool, stage Stage) *Sink {
	location, err := template.Parse(template.Escape(folder) + "/{frame}.bin")
	check(t, err)
	if stage.InBackground == nil {
		stage.InBackground = func(write func()) { write() }
	}
	sink, err := Open(Settings{Settings: rolling.Settings{Location: location, Update: update}}, Job{}, stage)
	check(t, err)
	return sink
}

func frameOf(index int64, data []byte) Frame {
	return Frame{Frame: shard.Frame{Identity: frame.Identity{Index: index}, Data: data}}
}

func TestFramesAreWrittenSideBySideFromCopies(t *testing.T) {
	folder := t.TempDir()
	var begun sync.WaitGroup
	begun.Add(writesAtOnce)
	proceed := make(chan struct{})
	files := openFiles(t, folder, false, Stage{InBackground: func(write func()) {
		begun.Done()
		<-proceed
		write()
	}})
	lent := []byte{0}
	for i := range 1 + writesAtOnce {
		lent[0] = byte(i)
		if err := files.Write(frameOf(int64(i), lent)); err != nil {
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
		files := openFiles(t, folder, false, Stage{})
		var err error
		var next int64
		for ; next < frames && err == nil; next++ {
			err = files.Write(frameOf(next, nil))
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
				files := openFiles(b, b.TempDir(), update, Stage{})
				defer files.Close()
				for f := frameOf(0, make([]byte, size)); b.Loop(); f.Index++ {
					if err := files.Write(f); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestFilesReplaceEarlierRunsAndLeaveNoPieces(t *testing.T) {
	folder := t.TempDir()
	files := func() *Sink { return openFiles(t, folder, false, Stage{}) }
	for _, data := range []string{"the first run", "second"} {
		if err := files().Write(frameOf(0, []byte(data))); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(filepath.Join(folder, "1.bin"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := files().Write(frameOf(1, nil)); err == nil || !strings.Contains(err.Error(), "1.bin: is a directory") {
		t.Errorf("writing over a folder: %v", err)
	}
	entries, _ := os.ReadDir(folder)
	if data, _ := os.ReadFile(filepath.Join(folder, "0.bin")); string(data) != "second" || len(entries) != 2 {
		t.Errorf("%q among %v", data, entries)
	}
}
