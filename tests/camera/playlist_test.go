package camera

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// playlists are ffmpeg's arguments for 4 s of video and sound in parts of 1 s, and a pattern of the video's parts.
var playlists = map[string]struct{ name, arguments, parts string }{
	"hls":           {"v.m3u8", "-hls_time 1 -hls_list_size 0", "v?.ts"},
	"hls-ranges":    {"v.m3u8", "-hls_time 1 -hls_list_size 0 -hls_flags single_file", "v.ts"},
	"dash":          {"v.mpd", "-seg_duration 1", "chunk-stream0-*"},
	"dash-numbered": {"v.mpd", "-seg_duration 1 -use_timeline 0", "chunk-stream0-*"},
	"dash-listed":   {"v.mpd", "-seg_duration 1 -use_template 0", "chunk-stream0-*"},
	"dash-ranges":   {"v.mpd", "-seg_duration 1 -single_file 1", "v-stream0.mp4"},
	"dash-indexed":  {"v.mpd", "-seg_duration 1 -single_file 1 -global_sidx 1", "v-stream0.mp4"},
	"hls-mp4":       {"v.m3u8", "-hls_time 1 -hls_list_size 0 -hls_segment_type fmp4", "v?.m4s"},
}

func writePlaylist(t *testing.T, kind string, more ...string) (folder string) {
	folder = t.TempDir()
	arguments := slices.Concat([]string{"-f", "lavfi", "-t", "4", "-i", "anullsrc"}, Stream{Frames: 100}.Arguments(), []string{"-map", "1", "-map", "0"},
		strings.Fields(playlists[kind].arguments), more, []string{filepath.Join(folder, playlists[kind].name)})
	fixtures.FFmpeg(t, "", arguments...)
	return folder
}

func TestAPlaylistIsWholeOrFails(t *testing.T) {
	t.Parallel()
	for kind, playlist := range playlists {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			folder := writePlaylist(t, kind)
			with := func(part string, fault http.HandlerFunc) string {
				return fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
					if request.URL.Path == "/moved" {
						http.SetCookie(w, &http.Cookie{Name: "pass", Value: "1"})
						http.Redirect(w, request, "/in/"+playlist.name, http.StatusFound)
					} else if request.Header.Get("Cookie") != "pass=1" {
						w.WriteHeader(http.StatusForbidden)
					} else if request.URL.Path == "/in/"+filepath.Base(part) {
						fault(w, request)
					} else {
						http.StripPrefix("/in", http.FileServer(http.Dir(folder))).ServeHTTP(w, request)
					}
				}) + "/moved"
			}
			parts := fixtures.Must(filepath.Glob(filepath.Join(folder, playlist.parts)))
			var busy atomic.Int64
			url := with(parts[0], func(w http.ResponseWriter, request *http.Request) {
				if busy.Add(1) == 1 {
					w.WriteHeader(http.StatusServiceUnavailable)
				} else {
					http.ServeFile(w, request, parts[0])
				}
			})
			whole := play(t, url, "")
			expectFile(t, whole, 100)
			whole.expectWarnings()
			if got := numbers(play(t, url, "count=4").all()); got != "[12 37 62 87]" {
				t.Errorf("count=4 gives %s", got)
			}
			for _, part := range parts[len(parts)/2:] {
				data := fixtures.Read(t, part)
				faults := []http.HandlerFunc{http.NotFound, chunked(data, len(data)/2), withRanges(nil), withRanges([]byte("<html>Not here</html>"))}
				if kind != "hls" { // a transport stream may end anywhere
					faults = append(faults, withRanges(data[:len(data)-100]))
				}
				for _, fault := range faults {
					play(t, with(part, fault), "").expectFailure("the playlist broke off")
				}
			}
		})
	}
}

func TestNoPartOfADASHManifestIsLeftOut(t *testing.T) {
	t.Parallel()
	folder := filepath.Dir(Stream{Frames: 122}.File(t, "v.mpd", "-seg_duration", "0.4", "-use_timeline", "0"))
	url := fixtures.ServeFolder(t, folder)
	expectFile(t, play(t, url+"/v.mpd", ""), 122)
	text := fixtures.Read(t, folder, "v.mpd")
	start, end := bytes.Index(text, []byte("<Period")), bytes.Index(text, []byte("</MPD>"))
	fixtures.Write(t, slices.Concat(text[:end], text[start:]), folder, "two.mpd")
	play(t, url+"/two.mpd", "").expectFailure("several periods")
	_ = os.Remove(filepath.Join(folder, "chunk-stream0-00012.m4s"))
	play(t, url+"/v.mpd", "").expectFailure("the playlist broke off")
}

func TestAnEncryptedPlaylistIsRead(t *testing.T) {
	t.Parallel()
	keys := t.TempDir()
	key := fixtures.Write(t, []byte("0123456789abcdef"), keys, "key")
	about := fixtures.Write(t, []byte(fixtures.ServeFolder(t, keys)+"/key\n"+key+"\n"), keys, "about")
	folder := writePlaylist(t, "hls", "-hls_key_info_file", about)
	expectFile(t, play(t, fixtures.ServeFolder(t, folder)+"/v.m3u8", ""), 100)
}

func TestIntactDASHIsReadWhole(t *testing.T) {
	t.Parallel()
	for _, arguments := range []string{
		"-use_template 0", "-single_file 1", "-media_seg_name $Time$.m4s", "-dash_segment_type webm -c:v libvpx-vp9 -g 5 -preset 0 -tune 0",
		"-use_timeline 0 -seg_duration 0.1", // it has half the fragments that the manifest makes out
	} {
		folder := filepath.Dir(Stream{Frames: 60, BFrames: 2}.File(t, "v.mpd", strings.Fields("-seg_duration 0.4 "+arguments)...))
		r := play(t, fixtures.ServeFolder(t, folder)+"/v.mpd", onCPU)
		expectFile(t, r, 60)
		r.expectWarnings()
	}
	folder := filepath.Dir(padded.File(t, "plain.mp4", padding...))
	fixtures.Write(t, []byte(`<MPD><Period><AdaptationSet mimeType="video/mp4"><Representation><BaseURL>plain.mp4</BaseURL></Representation></AdaptationSet></Period></MPD>`), folder, "v.mpd")
	expectFile(t, play(t, fixtures.ServeFolder(t, folder)+"/v.mpd", ""), 50)
}

func TestDASHWhoseVideoEndsEarlyFails(t *testing.T) {
	t.Parallel()
	folder := writePlaylist(t, "dash")
	// A box of size 0 takes up all that follows.
	fixtures.Write(t, []byte("\x00\x00\x00\x00free"), folder, "chunk-stream0-00002.m4s")
	play(t, fixtures.ServeFolder(t, folder)+"/v.mpd", "").expectFailure("its video ends after 1.0 s")
}

func TestNoURLOfAManifestIsLeftToFFmpeg(t *testing.T) {
	t.Parallel()
	folder := writePlaylist(t, "dash")
	var requests atomic.Int64
	parts := fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		requests.Add(1)
		if request.UserAgent() != "framepipe" {
			t.Error("FFmpeg made a request itself")
		}
		http.FileServer(http.Dir(folder)).ServeHTTP(w, request)
	}) + "/"
	for _, base := range []string{"<![CDATA[" + parts + "]]>", strings.ReplaceAll(parts, "/", "&#x2F;")} {
		text := strings.Replace(string(fixtures.Read(t, folder, "v.mpd")), "<Period", "<BaseURL>"+base+"</BaseURL><Period", 1)
		expectFile(t, play(t, fixtures.Serve(t, withRanges([]byte(text)))+"/v.mpd", ""), 100)
		requests.Store(0)
		live := watch(t, fixtures.Serve(t, withRanges([]byte(strings.Replace(text, `"static"`, `"dynamic"`, 1))))+"/v.mpd", "")
		live.await("it asks for a part", func() bool { return requests.Load() > 0 })
		live.stop()
	}
}

func TestOnlyTheStreamThatIsReadMustBeWhole(t *testing.T) {
	t.Parallel()
	folder := writePlaylist(t, "hls")
	fixtures.FFmpeg(t, "", "-i", folder+"/v.m3u8", "-vn", "-c", "copy", folder+"/sound.m3u8")
	url := fixtures.ServeFolder(t, folder)
	master := func(variants ...string) string {
		text := "#EXTM3U\n#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID=\"a\",NAME=\"de\",URI=\"" + url + "/gone.m3u8\"\n"
		for i, name := range variants {
			text += "#EXT-X-STREAM-INF:BANDWIDTH=1,AUDIO=\"a\"\n" + url + "/" + name + fmt.Sprintf(".m3u8?%d\n", i)
		}
		return fixtures.Serve(t, withRanges([]byte(text))) + "/master.m3u8"
	}
	expectFile(t, play(t, master("sound", "v", "gone"), ""), 100)
	expectFile(t, play(t, master("v", "v", "gone"), "stream=1"), 100)
	fixtures.Pipeline(t, nil, "probe", "--json", master("v", "gone")).Expect(t, 0, `"frames":100`)
	play(t, master("gone", "v"), "").expectFailure("404")
	play(t, master("v", "gone", "v"), "stream=1").expectFailure("404")

	folder = writePlaylist(t, "dash")
	_ = os.Remove(filepath.Join(folder, "chunk-stream1-00001.m4s"))
	url = fixtures.ServeFolder(t, folder) + "/v.mpd"
	expectFile(t, play(t, url, ""), 100)
	fixtures.Pipeline(t, nil, "probe", "--json", url).Expect(t, 0, `"frames":100`, "dash", "audio")
	play(t, url, "stream=1").expectFailure("there is no video stream 1")
}
