package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// host has two plugin folders, which GStreamer scans in order, and a registry that remembers them.
type host struct {
	t    *testing.T
	root string
	env  []string
}

func newHost(t *testing.T, env ...string) host {
	root := t.TempDir()
	return host{t, root, append(env, "GST_REGISTRY="+root+"/registry", "GST_PLUGIN_PATH="+root+"/first", "GST_PLUGIN_SYSTEM_PATH="+root+"/second")}
}

var plugins = map[string]string{"ours": fixtures.Root("bin", "libgstframepipe.so"), "theirs": fixtures.Root("build", "libgstrival.so")}

// do takes a step such as "+ours:first" or "-theirs:second". "scan" brings the registry up to date.
func (h host) do(step string) {
	h.t.Helper()
	if step == "scan" {
		h.inspect().Expect(h.t, 0)
		return
	}
	plugin, folder, _ := strings.Cut(step[1:], ":")
	link := filepath.Join(h.root, folder, filepath.Base(plugins[plugin]))
	fixtures.Check(h.t, os.MkdirAll(filepath.Dir(link), 0o755))
	if step[0] == '+' {
		fixtures.Check(h.t, os.Symlink(plugins[plugin], link))
	} else {
		fixtures.Check(h.t, os.Remove(link))
	}
}

func (h host) inspect(element ...string) fixtures.Result {
	return fixtures.Run(h.t, fixtures.Command(h.t, h.env, "gst-inspect-1.0", element...))
}

func TestAnotherPluginKeepsItsNameWhateverTheOrder(t *testing.T) {
	for history, owner := range map[string]string{
		"+ours:first +theirs:second":                     "libgstrival.so",
		"+theirs:first +ours:second":                     "libgstrival.so",
		"+theirs:second scan +ours:first":                "libgstrival.so",
		"+theirs:first scan +ours:second":                "libgstrival.so",
		"+theirs:second/deepstream scan +ours:second":    "libgstrival.so",
		"+ours:second scan +theirs:first":                "libgstrival.so",
		"+ours:first scan +theirs:second":                "libgstrival.so",
		"+ours:first +theirs:second scan -theirs:second": "libgstframepipe.so",

		"+theirs:second/a/b scan +ours:first":                                  "libgstrival.so",
		"+ours:first scan +theirs:first/a/b scan -theirs:first/a/b":            "libgstframepipe.so",
		"+ours:first +theirs:second/deepstream scan -theirs:second/deepstream": "libgstframepipe.so",
	} {
		t.Run(history, func(t *testing.T) {
			h := newHost(t)
			for step := range strings.FieldsSeq(history) {
				h.do(step)
			}
			// The second time, the answer comes from the registry's cache.
			for range 2 {
				h.inspect("nvjpegenc").Expect(t, 0, owner)
				h.inspect("fpnvjpegenc").Expect(t, 0, "libgstframepipe.so", "quality")
			}
		})
	}
}

func TestANameThatAnotherPluginDoesNotOfferIsOurs(t *testing.T) {
	h := newHost(t, "RIVAL_FINDS_NO_GPU=1")
	for _, step := range []string{"+theirs:second", "scan", "+ours:first"} {
		h.do(step)
	}
	h.inspect("nvjpegenc").Expect(t, 0, "libgstframepipe.so")
}

func TestLinksInACircleDoNotHoldUpTheScan(t *testing.T) {
	h := newHost(t)
	h.do("+ours:first")
	fixtures.Check(t, os.Mkdir(h.root+"/first/a", 0o755))
	for _, link := range []string{"up", "up-again"} {
		fixtures.Check(t, os.Symlink("..", h.root+"/first/a/"+link))
	}
	h.inspect("nvjpegenc").Expect(t, 0, "libgstframepipe.so")
}

func TestBesideAnotherPluginConfigsAndLaunchLinesGetOurEncoder(t *testing.T) {
	folder, video := t.TempDir(), fixtures.Root("samples", "sample.mp4")
	for _, plugin := range plugins {
		fixtures.Check(t, os.Symlink(plugin, filepath.Join(folder, filepath.Base(plugin))))
	}
	env := []string{"GST_REGISTRY=" + t.TempDir() + "/registry", "GST_PLUGIN_PATH=" + folder}
	result, output := fixtures.Decode(t, env, video)
	result.Expect(t, 0)
	expectSampleFrames(t, filepath.Join(output, "sample"))

	output = t.TempDir()
	fixtures.Run(t, fixtures.Command(t, env, "gst-launch-1.0", "nvdecsrc", "location="+video, "!", "colorconv", "!", "fpnvjpegenc", "!",
		"framesink", "location="+output+"/{frame:06}.jpg")).Expect(t, 0)
	expectSampleFrames(t, output)
	fixtures.Run(t, fixtures.Command(t, env, "gst-inspect-1.0", "nvjpegenc")).Expect(t, 0, "libgstrival.so")
}
