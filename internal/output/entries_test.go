package output

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

func TestEntriesComeBackAsTheyWere(t *testing.T) {
	paths := []string{"", "-", "a/%06d.jpg", "a/%d.jpg", "%d/b.mp4", "a//./%025d", "9999999999999999999999%d.npy", "\xff%d.tar"}
	want := map[string][]Entry{}
	var entries Entries
	for i := range 3000 {
		e := Entry{
			Sink: fmt.Sprint("sink", i%2), Frame: int64(i), Time: time.Duration(-i), Clip: int64(i / 8), Clipped: i%3 == 0, RequestedTime: time.Duration(i * i),
			Requested: i%5 == 0, Width: i % 7, Height: i % 11, PixelAspect: frame.Ratio{Num: i % 13, Den: 3}, Bytes: 2, Row: int64(i%4 - 1),
			Path: paths[i/20%len(paths)], Member: fmt.Sprintf("a_%06d.%06d.jpg", i/8, i%8), Sample: i / 2,
		}
		if len(e.Path) > 1 {
			e.Path = fmt.Sprintf(e.Path, i)
		}
		entries.Add(e)
		want[e.Sink] = append(want[e.Sink], e)
	}
	for _, sink := range []string{"sink0", "sink1", "other"} {
		if !slices.Equal(slices.Collect(entries.Of(sink)), want[sink]) {
			t.Errorf("the entries of %s differ", sink)
		}
	}
	if entries.Frames != 3000 || entries.Bytes != 6000 {
		t.Errorf("%d frames and %d bytes", entries.Frames, entries.Bytes)
	}
	if reflect.TypeFor[Entry]().NumField() != reflect.TypeFor[packedEntry]().NumField()+1 {
		t.Error("a packedEntry must have every field but the sink")
	}
}

func TestEntriesTakeFewBytes(t *testing.T) {
	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const count = 100_000
	var entries Entries
	before := liveHeap()
	for i := range int64(count) {
		entries.Add(Entry{
			Sink: "sink", Frame: i, Time: time.Duration(i) * time.Second * 1001 / 30000, Width: 1920, Height: 1080,
			Bytes: 200_000 + i*i%90_000, Row: -1, Path: fmt.Sprintf("video/%06d.jpg", i),
		})
	}
	if perFrame := (liveHeap() - before) / count; perFrame > 12 {
		t.Errorf("%d bytes a frame", perFrame)
	}
	runtime.KeepAlive(&entries)
}
