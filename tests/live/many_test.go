package live

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// cable forwards a port to a server, so that each camera of one server can have an outage of its own.
type cable struct {
	url string
	// cut ends the latest connection.
	cut atomic.Pointer[context.CancelFunc]
}

func newCable(t *testing.T, stream string) *cable {
	target, err := url.Parse(stream)
	fixtures.Check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	fixtures.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	c := &cable{url: strings.Replace(stream, target.Host, listener.Addr().String(), 1)}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", target.Host)
			if err != nil {
				_ = near.Close()
				continue
			}
			connection, cut := context.WithCancel(t.Context())
			c.cut.Store(&cut)
			for from, to := range map[net.Conn]net.Conn{near: far, far: near} {
				context.AfterFunc(connection, func() { _ = from.Close() })
				go func() {
					defer cut()
					_, _ = io.Copy(to, from)
				}()
			}
		}
	}()
	return c
}

// Most edits change the stages of every camera. The others change one camera's row, or are refused.
func TestManyCamerasLoseFramesOnlyInTheirOutages(t *testing.T) {
	t.Parallel()
	const cameras, edits = 16, 200
	server := camera.Start(t, "all", camera.Stream{Width: 64, Height: 48, Rate: 5})
	var cables []*cable
	for range cameras {
		cables = append(cables, newCable(t, server.URL("all")))
	}
	var qualities [cameras]int
	config := func(small string) string {
		var rows []string
		for i, c := range cables {
			rows = append(rows, fmt.Sprintf("{name: c%d, path: %q, quality: %d}", i, c.url, 70+qualities[i]%20))
		}
		return stages(strings.Join(rows, ", "), "nvdecsrc: {timeout: 600}", tee(
			"nvjpegenc: {quality: '${row.quality}'}, "+writes("archive/{name}"),
			"colorconv: {"+small+"}, nvjpegenc, "+writes("small/{name}")))
	}
	small := "width: 32"
	r := start(t, config(small), "--listen", "0")
	awaitAll := func() {
		r.awaitHealth(http.StatusOK)
		for i := range cameras {
			r.awaitFrames(fmt.Sprint("archive/c", i), 1)
		}
	}
	awaitAll()

	var used fixtures.History
	for edit := range edits {
		switch edit % 5 {
		case 0:
			qualities[edit/5%cameras]++
			r.save(config(small), applied)
		case 1:
			r.save(config(fmt.Sprintf("crop: [0, 0, %d, 9]", 1000+edit)), refused, "reaches outside")
		default:
			small = fmt.Sprint("width: ", 34+2*(edit%15))
			r.save(config(small), applied)
		}
		if edit%(edits/cameras) == 0 && edit/(edits/cameras) < cameras {
			(*cables[edit/(edits/cameras)].cut.Load())()
		}
		used = append(used, r.Usage())
	}
	r.Await("every camera to be back", func() bool { return server.Sessions() == 2*cameras })
	awaitAll()
	r.stop()

	total := 0
	for i := range cameras {
		archive, name := r.frames(fmt.Sprint("archive/c", i)), fmt.Sprint("c", i)
		expect(t, r.Log(), fmt.Sprintf("p/%s gave %d frames in 2 connections; dropped: 0 under overload, 0 unwritten\n", name, len(archive)))
		if fmt.Sprint(r.frames("small/"+name)) != fmt.Sprint(archive) {
			t.Errorf("the branches of %s have different frames", name)
		}
		if gaps := r.gapsIn("archive/" + name); len(gaps) > 1 {
			t.Errorf("%s had one outage, but its pictures jump at the frames %v", name, gaps)
		}
		total += len(archive)
	}
	t.Logf("%d frames", total)
	used.ExpectFlat(t, "runner", fixtures.Usage{fixtures.AnonymousKB: 16 << 10, fixtures.Threads: cameras, fixtures.Descriptors: cameras / 2})
}

// gapsIn lists the frames whose picture does not follow that of the file before.
func (r *running) gapsIn(folder string) (gaps []int) {
	last := 0
	for i, frame := range r.frames(folder) {
		number, err := camera.Number(r.picture(folder, fmt.Sprint(frame, ".jpg")))
		if err != nil || i > 0 && number == last {
			r.T.Fatalf("%s/%d.jpg is damaged or doubled: %v", folder, frame, err)
		}
		if i > 0 && number != last+1 {
			gaps = append(gaps, frame)
		}
		last = number
	}
	return gaps
}
