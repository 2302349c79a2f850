package output

import (
	"bytes"
	"fmt"
	"image/jpeg"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// gstLaunch has no plugin but ours, which spares it the scan.
func gstLaunch(t *testing.T, line string) *exec.Cmd {
	env := []string{"GST_PLUGIN_SYSTEM_PATH=", "GST_REGISTRY=" + video + ".registry"}
	return fixtures.GstLaunch(t, env, strings.Fields("-q "+strings.ReplaceAll(line, "NOISE", "nvdecsrc location="+video))...)
}

func TestStandardOutput(t *testing.T) {
	if got, err := gstLaunch(t, "NOISE ! colorconv ! framesink location=-").Output(); err != nil || !bytes.Equal(got, pixels) {
		t.Errorf("%d bytes of %d: %v", len(got), len(pixels), err)
	}

	endless, said := gstLaunch(t, "NOISE loop=true ! colorconv ! framesink location=-"), new(bytes.Buffer)
	endless.Stderr = said
	pipe, err := endless.StdoutPipe()
	if err != nil || endless.Start() != nil {
		t.Fatal("gst-launch did not start")
	}
	got := make([]byte, 2*len(pixels))
	if _, err := io.ReadFull(pipe, got); err != nil || !bytes.Equal(got, bytes.Repeat(pixels, 2)) {
		t.Errorf("a live input's frames differ: %v", err)
	}
	_ = pipe.Close()
	if err := endless.Wait(); err != nil || said.Len() > 0 {
		t.Errorf("a closed pipe gives %v: %s", err, said)
	}
}

func TestALongArrayIsNotHeldInMemory(t *testing.T) {
	enter(t)
	const size = 128 + 120*1024*1024*3
	result := fixtures.Measure(t, gstLaunch(t, "NOISE count=120 short=repeat ! colorconv backend=cpu width=1024 height=1024 filter=nearest ! framesink location=x.npy"))
	result.Expect(t, 0)
	if info, err := os.Stat("x.npy"); err != nil || info.Size() != size || result.PeakMB > size>>20/2 {
		t.Errorf("%v, %v, with %d MB of memory", info, err, result.PeakMB)
	}
	t.Log(result.PeakMB, "MB")
}

func TestShippedConfigs(t *testing.T) {
	enter(t)
	fixtures.Write(t, fixtures.Read(t, video), "videos", "walk", "v.1.mov")
	for _, name := range []string{"tensors", "webdataset", "rawframes"} {
		fixtures.Pipeline(t, nil, "run", fixtures.Root("configs", name+".yaml"), "videos", "-o", name).Expect(t, 0, "1 input done")
	}
	pictures := fixtures.Files(t, "rawframes/walk/v.1")
	for i, name := range pictures {
		size, err := jpeg.DecodeConfig(bytes.NewReader(fixtures.Read(t, "rawframes/walk/v.1", name)))
		if len(pictures) != frames || name != fmt.Sprintf("img_%05d.jpg", i+1) || err != nil || size.Width != 497 || size.Height != 256 {
			t.Fatalf("%s of %d is %dx%d: %v", name, len(pictures), size.Width, size.Height, err)
		}
	}
	result, decoded := fixtures.Decode(t, nil, video)
	result.Expect(t, 0)
	withNumPy(t, `same(np.load("tensors/walk/v.1.npy"), src)`)
	withWebDataset(t, fmt.Sprintf(`
got = [(s["json"]["name"], s["json"]["frame"], s["jpg"]) for s in read("webdataset/*.tar")]
equal(got, [("walk/v.1", i, open(f"%s/noise/{i:06}.jpg", "rb").read()) for i in range(12)])
`, decoded))
}

func TestTheRunnerClosesALiveShardWhenStopped(t *testing.T) {
	enter(t)
	arguments := []string{"run", fixtures.Root("configs", "webdataset.yaml"), video, "--set", "nvdecsrc.loop=true", "--set", "nvdecsrc.realtime=true"}
	fixtures.Pipeline(t, nil, arguments...).Expect(t, 2, "need {name} and {shard}")

	r := fixtures.Start(t, fixtures.PipelineCommand(t, nil, append(arguments, "--set", "framesink.location=live/{name}-{shard}.tar")...))
	r.Await("a shard was begun", func() bool { return fixtures.Must(filepath.Glob("live/*")) != nil })
	r.Stop(syscall.SIGINT)
	if files := fixtures.Files(t, "live"); len(files) != 1 || files[0] != "noise-0.tar" {
		t.Fatalf("%q", files)
	}
	withWebDataset(t, `
frames = [s["json"]["frame"] for s in read("live/*.tar")]
equal(frames, list(range(max(1, len(frames)))))
`)
}
