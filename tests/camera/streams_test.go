package camera

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestAPlaylistsLargestVariantIsRead(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	var inputs []string
	for _, width := range []int{160, 320, 240} {
		inputs = append(inputs, "-i", Stream{Frames: 20, Width: width}.File(t, "v.mp4"))
	}
	write := func(arguments string, output string) {
		all := slices.Concat(inputs, strings.Fields("-map 0 -map 1 -map 2 -c copy -b:v:0 900k -b:v:1 100k -b:v:2 200k"), strings.Split(arguments, "|"), []string{filepath.Join(folder, output)})
		fixtures.FFmpeg(t, "", all...)
	}
	write("-var_stream_map|v:0 v:1 v:2|-master_pl_name|master.m3u8", "v%v.m3u8")
	write("-adaptation_sets|id=0,streams=0 id=1,streams=1 id=2,streams=2", "v.mpd")
	// Without sizes the bandwidth decides, and the variants that are not read may be absent.
	const bare = "#EXTM3U\n#EXT-X-STREAM-INF:AVERAGE-BANDWIDTH=9,BANDWIDTH=1\ngone.m3u8\n#EXT-X-STREAM-INF:BANDWIDTH=2\nv1.m3u8"
	fixtures.Write(t, []byte(bare), folder, "bare.m3u8")
	url := fixtures.ServeFolder(t, folder)
	for _, c := range []struct {
		name, settings string
		width          int
	}{
		{"master.m3u8", "", 320}, {"master.m3u8", "stream=0", 160}, {"master.m3u8", "stream=2", 240}, {"master.m3u8", "realtime=true", 320},
		{"v.mpd", "", 320}, {"v.mpd", "stream=0", 160}, {"bare.m3u8", "", 320},
	} {
		if arrivals := play(t, url+"/"+c.name, c.settings).all(); len(arrivals) != 20 || arrivals[0].width != c.width {
			t.Errorf("%+v gives %+v", c, arrivals)
		}
	}
	for _, name := range []string{"master.m3u8", "v.mpd"} {
		fixtures.Pipeline(t, nil, "probe", url+"/"+name).Expect(t, 0, "video stream 1: h264, read unless stream is set")
	}
}

// What cannot be read again loses the frames that libavformat holds back for the first PID.
func TestVideoIsFollowedToAnotherPID(t *testing.T) {
	t.Parallel()
	folder, list := t.TempDir(), "#EXTM3U\n#EXT-X-TARGETDURATION:1\n"
	var joined []byte
	for i := range 2 {
		part := fixtures.Read(t, Stream{Frames: 25, First: 25 * i}.File(t, "v.ts", "-mpegts_start_pid", fmt.Sprint(256<<i), "-output_ts_offset", fmt.Sprint(1+i)))
		joined, list = append(joined, part...), list+fmt.Sprintf("#EXTINF:1,\n%d.ts\n", i)
		fixtures.Write(t, part, folder, fmt.Sprint(i, ".ts"))
	}
	fixtures.Write(t, []byte(list+"#EXT-X-ENDLIST\n"), folder, "v.m3u8")

	whole := play(t, fixtures.Serve(t, withRanges(joined))+"/v.ts", "")
	expectFile(t, whole, 50)
	whole.expectWarnings()
	for _, url := range []string{fixtures.ServeFolder(t, folder) + "/v.m3u8", fixtures.Serve(t, chunked(joined, len(joined))) + "/v.ts"} {
		r := play(t, url, "")
		arrivals := slices.DeleteFunc(r.all(), func(s arrival) bool { return s.number == 23 || s.number == 24 })
		if len(arrivals) != 48 || arrivals[22].number != 22 || arrivals[23].number != 25 || arrivals[47].number != 49 {
			t.Errorf("%s gives %s", url, numbers(arrivals))
		}
		r.expectWarnings("the video moves to another PID")
	}
}

func TestABriefMoveInAPlaylistIsReported(t *testing.T) {
	t.Parallel()
	folder, list := t.TempDir(), "#EXTM3U\n#EXT-X-TARGETDURATION:1\n"
	for i, frames := range []int{25, 6, 25} {
		part := Stream{Frames: frames}.File(t, "v.ts", "-mpegts_start_pid", fmt.Sprint(256<<(i%2)), "-output_ts_offset", fmt.Sprint(1+i))
		list += fmt.Sprintf("#EXTINF:1,\n%d.ts\n", i)
		fixtures.Write(t, fixtures.Read(t, part), folder, fmt.Sprint(i, ".ts"))
	}
	fixtures.Write(t, []byte(list+"#EXT-X-ENDLIST\n"), folder, "v.m3u8")
	r := play(t, fixtures.ServeFolder(t, folder)+"/v.m3u8", "")
	r.all()
	r.expectWarnings("video on another PID is left out")
}
