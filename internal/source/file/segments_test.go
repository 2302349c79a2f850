package file

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// writeHLS writes 100 frames in four segments, each of one GOP, and returns their folder and the playlist's URL.
func writeHLS(t *testing.T, arguments string) (folder, url string) {
	folder = t.TempDir()
	fixtures.FFmpeg(t, folder, strings.Fields("-f lavfi -i testsrc2=s=64x48:r=25:d=4 -c:v libx264 -g 25 -sc_threshold 0 "+arguments+" -hls_time 0.9 -hls_list_size 0 v.m3u8")...)
	server := httptest.NewServer(http.FileServer(http.Dir(folder)))
	t.Cleanup(server.Close)
	return folder, server.URL + "/v.m3u8"
}

// withoutLastFrames cuts a segment before one of its video's frames, and changes the continuity counters of the
// frames before so that the next segment's go on from them.
func withoutLastFrames(segment []byte, frames int) []byte {
	const size, videoPID = 188, 0x100
	isVideo := func(at int) bool { return int(segment[at+1]&0x1f)<<8|int(segment[at+2]) == videoPID }
	end, lost := len(segment), 0
	for frames > 0 {
		end -= size
		if isVideo(end) {
			lost++
			frames -= int(segment[end+1] >> 6 & 1)
		}
	}
	cut := bytes.Clone(segment[:end])
	for at := 0; at < end; at += size {
		if isVideo(at) {
			cut[at+3] = cut[at+3]&0xf0 | (cut[at+3]+byte(lost))&0xf
		}
	}
	return cut
}

func TestASegmentThatLacksWholeFramesIsDamage(t *testing.T) {
	for _, encoding := range []string{"-bf 0", "-bf 3"} {
		folder, url := writeHLS(t, encoding)
		whole := fixtures.Read(t, folder, "v0.ts")
		for _, lost := range []int{0, 1, 12} {
			fixtures.Write(t, withoutLastFrames(whole, lost), folder, "v0.ts")
			for _, spec := range []sample.Spec{{}, {Count: 1}} {
				r := openFile(t, url, Options{Sample: spec})
				got := take(t, r, all)
				if errors.Is(r.Damage(), libav.ErrDamaged) != (lost > 0) || spec.Count == 0 && len(got) != 100-lost {
					t.Errorf("%s, without %d frames, %+v: %d frames, and the damage is %v", encoding, lost, spec, len(got), r.Damage())
				}
			}
		}
	}
}

func TestSoundGapsInAPlaylistAreNotDamage(t *testing.T) {
	expectSound := func(name, url string) {
		r := openFile(t, url, Options{})
		if got := take(t, r, all); len(got) != 100 || r.Damage() != nil {
			t.Errorf("%s: %d frames, and the damage is %v", name, len(got), r.Damage())
		}
		r = openFile(t, url, Options{Sample: frameAt(30)})
		if got := take(t, r, all); len(got) != 1 || r.Damage() != nil {
			t.Errorf("%s: %d frames for one, and the damage is %v", name, len(got), r.Damage())
		}
	}
	for name, times := range map[string]string{
		"uneven before a long frame at a join": "PTS+gte(N\\,10)*3+gte(N\\,50)*9",
		"uneven after one":                     "PTS+gte(N\\,25)*9+gte(N\\,90)*3",
	} {
		_, url := writeHLS(t, "-bf 0 -vsync vfr -vf setpts="+times)
		expectSound(name, url)
	}
	folder, url := writeHLS(t, "")
	fixtures.FFmpeg(t, folder, strings.Fields("-f lavfi -i testsrc2=s=64x48:r=25:d=1 -f lavfi -i sine=d=1.03 clip.mp4")...)
	fixtures.FFmpeg(t, folder, strings.Fields("-y -stream_loop 3 -i clip.mp4 -c copy -hls_time 0.9 -hls_list_size 0 v.m3u8")...)
	expectSound("clips whose sound outlasts them", url)

	// The last two segments are another recording's, with later times and other continuity counters.
	folder, url = writeHLS(t, "")
	for _, offset := range []string{"0.2", "100"} {
		other, _ := writeHLS(t, "-crf 30 -output_ts_offset "+offset)
		for _, name := range []string{"v2.ts", "v3.ts"} {
			fixtures.Write(t, fixtures.Read(t, other, name), folder, name)
		}
		fixtures.Write(t, bytes.Replace(fixtures.Read(t, other, "v.m3u8"), []byte("v1.ts\n"), []byte("v1.ts\n#EXT-X-DISCONTINUITY\n"), 1), folder, "v.m3u8")
		expectSound("a tagged jump of "+offset, url)
	}
}
