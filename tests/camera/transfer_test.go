package camera

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// chunked sends without a length, and ends cleanly only if it has sent everything.
func chunked(data []byte, sent int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		send(w, data[:sent])
		if sent < len(data) {
			panic(http.ErrAbortHandler)
		}
	}
}

// expectFile checks that a run gives so many frames, once each, and not as a camera's.
func expectFile(t *testing.T, r *recording, frames int) {
	t.Helper()
	r.await("it ends or goes too far", func() bool { return r.ended() || len(r.seen()) > frames })
	if !r.ended() {
		t.Fatalf("there are more than %d frames", frames)
	}
	arrivals := r.all()
	if len(arrivals) != frames || slices.ContainsFunc(arrivals, func(s arrival) bool { return s.Live() || s.Index != int64(s.number) }) {
		t.Errorf("the frames are %s, want %d of a file", numbers(arrivals), frames)
	}
}

// large is a transport stream of some 5 MB, which takes several ranges.
func large(t *testing.T, first int) []byte {
	return fixtures.Read(t, Stream{Frames: 50, First: first}.File(t, "clip.ts", "-muxrate", "20M"))
}

func TestAChunkedFileIsWholeOrFails(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"clip.ts", "clip.flv", "clip.mkv", "clip.mp4"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data := fixtures.Read(t, Stream{Frames: 200}.File(t, name))
			url := fixtures.Serve(t, chunked(data, len(data))) + "/" + name
			expectFile(t, play(t, url, ""), 200)
			if got := numbers(play(t, url, "count=4").all()); got != "[25 75 125 175]" {
				t.Errorf("count=4 gives %s", got)
			}
			r := play(t, fixtures.Serve(t, chunked(data, len(data)/376*188))+"/"+name, "")
			r.await("it ends or goes too far", func() bool { return r.ended() || len(r.seen()) > 200 })
			r.stop()
			r.expectFailure("the transfer broke off")
		})
	}
}

func TestARunTakesAChunkedTransportStreamOnce(t *testing.T) {
	t.Parallel()
	// Its 5 MB last for 25 s, so that they outrun a camera on a busy machine too.
	data := fixtures.Read(t, Stream{Frames: 50, Rate: 2}.File(t, "clip.ts", "-muxrate", "1600k"))
	url := fixtures.Serve(t, chunked(data, len(data))) + "/clip.ts"
	fixtures.Pipeline(t, nil, "probe", "--json", url).Expect(t, 0, `"frames":50`)
	fixtures.DecodeOnly(t, nil, url).Expect(t, 0, "1 input done: 50 frames")
}

func TestAChunkedFileThatSlowsDownIsRecordedOrFails(t *testing.T) {
	t.Parallel()
	data := fixtures.Read(t, Stream{Frames: 50}.File(t, "clip.ts"))
	slowAfter := func(quick int64) string {
		var requests atomic.Int64
		return fixtures.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
			send(w, data[:len(data)/2])
			if requests.Add(1) > quick {
				time.Sleep(4 * time.Second) // well past a camera's second, even for a reader that starts late
			}
			send(w, data[len(data)/2:])
		}) + "/clip.ts"
	}
	fixtures.DecodeOnly(t, nil, slowAfter(1)).Expect(t, 0, "1 input done: 50 frames")

	// So many URLs are not tried as cameras first.
	urls, quick := []string{slowAfter(0)}, fixtures.Serve(t, withRanges(data))
	for i := range 16 {
		urls = append(urls, fmt.Sprintf("%s/%d.ts", quick, i))
	}
	result, output := fixtures.Decode(t, nil, urls...)
	result.Expect(t, 1, "comes at a camera's pace", "16 inputs done, 1 failed")
	if files := len(fixtures.Files(t, output)); files != 16*50 {
		t.Errorf("%d frames were written", files)
	}
}

func TestAChunkedFileAtACamerasPaceIsNotPlayedTwice(t *testing.T) {
	t.Parallel()
	data := fixtures.Read(t, Stream{Frames: 100}.File(t, "clip.ts"))
	r := play(t, fixtures.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		send(w, data[:len(data)/2])
		time.Sleep(1200 * time.Millisecond)
		send(w, data[len(data)/2:])
	})+"/clip.ts", "")
	r.await("it ends or goes too far", func() bool { return r.ended() || len(r.seen()) > 100 })
	if len(r.seen()) != 100 || r.end() != nil {
		t.Errorf("the frames are %s", numbers(r.seen()))
	}
}

func TestAFileThatIsReplacedIsNeverSpliced(t *testing.T) {
	t.Parallel()
	versions := [2][]byte{large(t, 0), large(t, 1000)}
	size := min(len(versions[0]), len(versions[1]))
	for kind, label := range map[string]func(version int) (etag string, modified time.Time){
		"etag":    func(v int) (string, time.Time) { return fmt.Sprintf(`"%d"`, v), time.Time{} },
		"weak":    func(v int) (string, time.Time) { return fmt.Sprintf(`W/"%d"`, v), time.Time{} },
		"time":    func(v int) (string, time.Time) { return "", time.Unix(int64(1+v), 0) },
		"nothing": func(int) (string, time.Time) { return "", time.Time{} },
		"now":     func(int) (string, time.Time) { return "", time.Now() },
	} {
		for _, replacedAfter := range []int64{1, 1000} {
			var requests atomic.Int64
			r := play(t, fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
				version := int(min(1, (requests.Add(1)-1)/replacedAfter))
				etag, modified := label(version)
				if etag != "" {
					w.Header().Set("ETag", etag)
				}
				http.ServeContent(w, request, "", modified, bytes.NewReader(versions[version][:size]))
			})+"/clip.mts", "")
			if replacedAfter == 1 && kind != "nothing" && kind != "now" {
				r.expectFailure("changed while it was being read")
			} else {
				expectFile(t, r, 50)
			}
		}
	}
}

func TestAFileIsAskedForAgainAfterAFaultThatPasses(t *testing.T) {
	t.Parallel()
	data := large(t, 0)
	var requests atomic.Int64
	url := fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("ETag", `"1"`)
		switch requests.Add(1) {
		case 1, 4:
			w.WriteHeader(http.StatusTooManyRequests)
		case 2, 5:
			w.WriteHeader(http.StatusBadGateway)
		case 6:
			http.ServeContent(w, request, "", time.Time{}, holed{bytes.NewReader(data), int64(len(data) / 2)})
		default:
			withRanges(data)(w, request)
		}
	})
	expectFile(t, play(t, url+"/clip.mts", ""), 50)
}

func TestAFileIsReadFromOneMirrorThatTakesOneRequestAtATime(t *testing.T) {
	t.Parallel()
	data := large(t, 0)
	var turn sync.Mutex
	var mirrors atomic.Int64
	url := fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/clip.mts" {
			http.Redirect(w, request, fmt.Sprint("/mirror", mirrors.Add(1)), http.StatusFound)
			return
		}
		turn.Lock()
		defer turn.Unlock()
		w.Header().Set("ETag", `"`+request.URL.Path+`"`)
		http.ServeContent(w, request, "", time.Time{}, slow{bytes.NewReader(data)})
	})
	expectFile(t, play(t, url+"/clip.mts", "timeout=1"), 50)
}

// slow gives about 2 MB a second.
type slow struct{ *bytes.Reader }

func (s slow) Read(to []byte) (int, error) {
	time.Sleep(time.Duration(len(to)) * time.Second / 2e6)
	return s.Reader.Read(to)
}

func TestALargeFileComesFromAServerWithoutRanges(t *testing.T) {
	t.Parallel()
	data := large(t, 0)
	url := fixtures.Serve(t, withoutRanges(data, len(data))) + "/clip.mts"
	if got := numbers(play(t, url, "count=2").all()); got != "[12 37]" {
		t.Errorf("the frames are %s", got)
	}
	fixtures.DecodeOnly(t, []string{"TMPDIR=" + os.DevNull}, url).Expect(t, 1, "set TMPDIR")
	if _, err := storage.OpenObject(t.Context(), url); !errors.Is(err, storage.ErrNoRanges) {
		t.Errorf("as an object it gives %v", err)
	}
}

func TestAPresignedURLHasItsSizeTimeAndParts(t *testing.T) {
	t.Parallel()
	modified := time.Unix(1e9, 0)
	url := fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodGet || request.RequestURI != "/a%2Bb%20c.mp4?X-Amz-Signature=a%2Fb" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		http.ServeContent(w, request, "", modified, strings.NewReader("0123456789"))
	}) + "/a%2Bb%20c.mp4?X-Amz-Signature=a%2Fb"
	if info := fixtures.Must(fixtures.Must(inputs.Find(t.Context(), inputs.Entries(url), inputs.Options{})).Inputs[0].Stat(t.Context())); info.Size != 10 || !info.Modified.Equal(modified) {
		t.Errorf("the input is %+v", info)
	}
	object, part := fixtures.Must(storage.OpenObject(t.Context(), url)), make([]byte, 4)
	if n, err := object.ReadAt(t.Context(), part, 7); string(part[:n]) != "789" || !errors.Is(err, io.EOF) || object.Size != 10 || !object.Modified.Equal(modified) {
		t.Errorf("%+v ends in %q, %v", object.Info, part[:n], err)
	}
}

func TestALargeFileComesFromAServerThatOnlyClaimsRanges(t *testing.T) {
	t.Parallel()
	data := large(t, 0)
	expectFile(t, play(t, fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Accept-Ranges", "bytes")
		w.Header().Set("ETag", `"1"`)
		withoutRanges(data, len(data))(w, request)
	})+"/clip.mts", ""), 50)
}

func TestAFileWithoutALengthNeedsNoRoom(t *testing.T) {
	t.Parallel()
	data := fixtures.Read(t, padded.File(t, "stream.mp4", slices.Concat(padding, []string{"-movflags", "frag_keyframe+empty_moov"})...))
	fixtures.DecodeOnly(t, []string{"TMPDIR=" + os.DevNull}, fixtures.Serve(t, endless(data))+"/stream.mp4", "--set", "nvdecsrc.end=1.6").Expect(t, 0, "40 frames")
	// This one cannot be read until it is whole.
	data = fixtures.Read(t, padded.File(t, "clip.mp4", padding...))
	expectFile(t, play(t, fixtures.Serve(t, chunked(data, len(data)))+"/clip.mp4", ""), 50)
}

// padded with padding is 2 s of some 6 MB.
var padded, padding = Stream{Frames: 50}, strings.Fields("-b:v 24M -maxrate 24M -bufsize 1M -x264-params keyint=5:nal-hrd=vbr:filler=1")

func TestAFileWithoutALengthIsTheSameEachTime(t *testing.T) {
	t.Parallel()
	versions := [2][]byte{large(t, 0), large(t, 1000)}
	var version atomic.Int64
	url := fixtures.Serve(t, func(w http.ResponseWriter, _ *http.Request) { send(w, versions[version.Load()]) }) + "/clip.mts"
	reader := stages.Open(t, url, backend.CPU, stages.Options{Timeout: time.Minute})
	defer reader.Close()
	fixtures.Must(reader.Next(t.Context())).Picture.Release()
	version.Store(1)
	fixtures.ExpectError(t, "the seek", reader.Seek(time.Second), "changed while it was being read")
}

func TestAHeaderThatIsNotValidIsNamed(t *testing.T) {
	t.Parallel()
	watch(t, fixtures.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		connection, _, _ := w.(http.Hijacker).Hijack()
		_, _ = io.WriteString(connection, "HTTP/1.0 200 OK\r\nConnection close\r\n\r\n")
		_ = connection.Close()
	}), "").expectWarnings("a header line that is not valid")
}
