// Package manners checks, from outside, what GStreamer's tools and bindings expect of an element.
package manners

import (
	"regexp"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func launch(t *testing.T, debug, line string) fixtures.Result {
	env := []string{"GST_DEBUG=" + debug, "GST_DEBUG_NO_COLOR=1", "CUDA_VISIBLE_DEVICES=", "LD_LIBRARY_PATH="}
	return fixtures.Run(t, fixtures.In(fixtures.Path(""), fixtures.GstLaunch(t, env, strings.Fields(line)...)))
}

func TestEachElementLogsInItsOwnCategory(t *testing.T) {
	line := "nvdecsrc location=h264.mp4 frames=3,7 ! colorconv width=64 ! fpnvjpegenc ! framesink location=" + t.TempDir() + "/{frame}.jpg"
	result := launch(t, "colorconv:5,nvdecsrc:4,framesink:6", line)
	result.Expect(t, 0, `starting with width="64"`, "back end: cpu", "converting 320x240 I420 to 64x48 I420", "caps: image/jpeg")
	for pattern, want := range map[string]int{
		`LOG +framesink .*offset [37],`: 2, `LOG +(colorconv|nvdecsrc) `: 0, ` nvjpegenc `: 0, `INFO +colorconv .*caps: video/x-raw`: 2,
		`INFO:\n.*\nrunning on the CPU: \S`: 3,
	} {
		if got := len(regexp.MustCompile(pattern).FindAllString(result.Output, -1)); got != want {
			t.Errorf("%s is there %d times, want %d:\n%s", pattern, got, want, result.Output)
		}
	}
}

func TestTheLogShowsNoSecret(t *testing.T) {
	server := strings.TrimPrefix(fixtures.ServeFolder(t, fixtures.Path("")), "http://")
	result := launch(t, "nvdecsrc:9,colorconv:9", "nvdecsrc location=http://ann:hunter2@"+server+"/h264.mp4?token=hunter2 frames=0 ! colorconv ! fakesink")
	result.Expect(t, 0, "starting with location=")
	if strings.Contains(result.Output, "hunter2") {
		t.Error(result.Output)
	}
}

// go-gst has no video metas and no g_object_set of several values, so these are Python's.
func TestInPython(t *testing.T) {
	for _, script := range []string{"metas.py", "properties.py"} {
		t.Run(script, func(t *testing.T) {
			command := fixtures.Command(t, fixtures.PluginEnv(), "/usr/bin/python3", "testdata/"+script)
			fixtures.Run(t, command).Expect(t, 0)
		})
	}
}
