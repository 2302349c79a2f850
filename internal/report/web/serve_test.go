package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/report"
)

const hang = time.Minute

func listen(t *testing.T, addr string) net.Listener {
	t.Helper()
	listener, err := Listen(addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestListensOnLoopbackUnlessAHostIsNamed(t *testing.T) {
	for addr, want := range map[string]string{
		"0": "127.0.0.1", ":0": "127.0.0.1", "localhost:0": "127.0.0.1", "127.0.0.2:0": "127.0.0.2", "0.0.0.0:0": "0.0.0.0",
	} {
		if got := listen(t, addr).Addr().(*net.TCPAddr); got.IP.String() != want || got.Port == 0 {
			t.Errorf("%s gave %v, want %s", addr, got, want)
		}
	}
}

func TestListenSaysWhatIsWrong(t *testing.T) {
	const form = "give a port up to 65535"
	taken := fmt.Sprint(listen(t, "0").Addr().(*net.TCPAddr).Port)
	for addr, want := range map[string]string{
		"": form, ":": form, "localhost": form, "65536": form, "-1": form, ":http": form, "::1": form, "http://localhost:9090": form,
		taken: "127.0.0.1:" + taken + ": bind: address already in use; choose another port",
	} {
		_, err := Listen(addr)
		expect(t, fmt.Sprint(err), want)
	}
}

func TestLoopbackRefusesForeignHosts(t *testing.T) {
	url := serve(t, busyRun().handler())
	for host, want := range map[string]int{
		"localhost": 200, "LocalHost.:8080": 200, "127.0.0.1:1": 200, "[::1]:9090": 200, "[::1]": 200,
		"site.example": 403, "site.example:9090": 403, "localhost.site.example": 403, "127.0.0.1.site.example": 403,
	} {
		if got := request(t, http.MethodGet, url+"/status", host).code; got != want {
			t.Errorf("Host %s gave %d, want %d", host, got, want)
		}
	}
	if !answersTo(namedListener{listen(t, "0"), "workstation"}, "Workstation:9090") {
		t.Error("the host that was named is refused")
	}
	if !answersTo(listen(t, "0.0.0.0:0"), "site.example") {
		t.Error("a listener on every address refuses a name")
	}
}

func TestRoutesAreReadOnly(t *testing.T) {
	run := busyRun()
	run.snapshot.Pipelines[0].Live = nil
	url := serve(t, run.handler())
	for path, kind := range map[string]string{
		"/": "text/html", "/page/main.js": "javascript", "/status": "application/json",
		"/metrics": "text/plain", "/healthz": "text/plain", "/frame?pipeline=yard": "image/jpeg",
	} {
		for method, want := range map[string]int{"GET": 200, "HEAD": 200, "POST": 405, "PUT": 405, "DELETE": 405} {
			got := request(t, method, url+path, "")
			if got.code != want {
				t.Errorf("%s %s gave %d, want %d", method, path, got.code, want)
			}
			expect(t, got.header.Get("Content-Security-Policy"), "default-src 'none'")
			if want == 200 {
				expect(t, got.header.Get("Content-Type"), kind)
			}
		}
	}
	for _, path := range []string{"/other", "/page/", "/page/other.js", "/debug/pprof/"} {
		if got := get(t, url+path).code; got != 404 {
			t.Errorf("%s gave %d", path, got)
		}
	}
}

// stuck counts a frame for each snapshot, and never finishes a picture.
type stuck struct {
	frames   atomic.Int64
	encoding chan struct{}
	until    context.Context
}

func (s *stuck) Snapshot() report.Snapshot {
	stages := []report.Stage{{Name: "source", Frames: s.frames.Add(1)}}
	return report.Snapshot{Pipelines: []report.Pipeline{{Name: "only", Stages: stages}}}
}

func (s *stuck) Picture(report.PictureRequest) []byte {
	close(s.encoding)
	<-s.until.Done()
	return nil
}

func TestServeMeasuresRatesAndEndsWithARequestInFlight(t *testing.T) {
	t.Parallel()
	run, listener := &stuck{encoding: make(chan struct{}), until: t.Context()}, listen(t, "0")
	url := "http://" + listener.Addr().String()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 2)
	go func() { ended <- Serve(ctx, listener, run, http.NotFoundHandler()) }()

	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		var status runReport
		if err := json.Unmarshal([]byte(get(t, url+"/status").body), &status); err != nil || time.Since(start) > hang {
			t.Fatalf("no rate came: %v", err)
		}
		if status.Pipelines[0].Stages[0].Rate > 0 {
			break
		}
	}
	if got := request(t, http.MethodGet, url, "site.example").code; got != 403 {
		t.Errorf("a foreign host gave %d", got)
	}

	cutOff := make(chan error, 1)
	go func() {
		_, err := http.Get(url + "/frame")
		cutOff <- err
	}()
	<-run.encoding
	cancel()
	select {
	case err := <-ended:
		if inFlight := <-cutOff; err != nil || inFlight == nil {
			t.Errorf("Serve gave %v, and the request %v", err, inFlight)
		}
	case <-time.After(hang):
		t.Fatal("Serve did not return")
	}
}

func TestServeReportsABrokenListener(t *testing.T) {
	listener := listen(t, "0")
	_ = listener.Close()
	expect(t, fmt.Sprint(Serve(t.Context(), listener, &fake{}, http.NotFoundHandler())), "has stopped")
}
