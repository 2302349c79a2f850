package camera

import (
	"fmt"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// stills are JPEGs that show the numbers from 0.
func stills(t *testing.T, count int) (pictures [][]byte) {
	folder := filepath.Dir(Stream{Frames: count}.File(t, "%d.jpg", "-c:v", "mjpeg"))
	for i := range count {
		pictures = append(pictures, fixtures.Read(t, folder, fmt.Sprintf("%d.jpg", i+1)))
	}
	return pictures
}

// snapshots gives the next picture to each request, with a length and no ranges.
func snapshots(t *testing.T, pictures [][]byte) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	return fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		picture := pictures[int(requests.Add(1)-1)%len(pictures)]
		withoutRanges(picture, len(picture))(w, request)
	}) + "/snap.jpg", requests
}

func TestASnapshotIsFetchedOnceForEachFrame(t *testing.T) {
	t.Parallel()
	pictures := stills(t, 30)
	for settings, period := range map[string]time.Duration{
		"realtime=true end=0.16": 40 * time.Millisecond, "realtime=true fps=3 end=1.3": time.Second / 3, "fps=0.1 end=40": 10 * time.Second,
	} {
		url, _ := snapshots(t, pictures)
		arrivals := play(t, url, "loop=true "+settings).all()
		expectUnbroken(t, arrivals)
		if len(arrivals) != 4 || (arrivals[3].Time-3*period).Abs() > time.Microsecond {
			t.Errorf("%s gives %+v", settings, arrivals)
		}
	}
}

func TestASnapshotIsNotFetchedBeforeItIsWanted(t *testing.T) {
	t.Parallel()
	url, requests := snapshots(t, stills(t, 30))
	r := watch(t, url, "realtime=true loop=true fps=0.0001")
	r.await("there is a frame", func() bool { return r.seen() != nil })
	time.Sleep(300 * time.Millisecond)
	if fetched := requests.Load(); fetched != int64(r.seen()[0].number)+1 {
		t.Errorf("%d requests gave %s", fetched, numbers(r.seen()))
	}
	r.Retune(settingsOf(url, "realtime=true loop=true fps=10"))
	expectUnbroken(t, r.more(3))
}

func TestABadSnapshotDoesNotEndTheInput(t *testing.T) {
	t.Parallel()
	pictures := stills(t, 10)
	pictures[4] = pictures[4][:len(pictures[4])*3/4]
	url, _ := snapshots(t, pictures)
	expectRising(t, watch(t, url, "realtime=true loop=true on-error=fail").more(12))
}
