package framepipe_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe"
	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// stopEarly leaves runs of files and of a live input in every way, each after two frames.
func stopEarly(t *testing.T) {
	for _, sets := range [][]string{nil, {"nvdecsrc.loop=true"}} {
		for _, how := range []string{"break", "cancel", "panic"} {
			func() {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				defer func() {
					if caught := recover(); (caught == "stop") != (how == "panic") {
						t.Errorf("%s: caught %v", how, caught)
					}
				}()
				const config = `{pipelines: {p: {stages: [nvdecsrc, colorconv: {format: RGB}, framesink: {location: "-"}]}}}`
				for frame, err := range play(ctx, config, framepipe.Options{Sets: sets, Jobs: 2}, "720p-9000.mp4", "720p-900.mp4") {
					switch {
					case err != nil && ctx.Err() == nil:
						t.Fatal(err)
					case frame.Index < 1:
					case how == "break":
						return
					case how == "panic":
						panic("stop")
					default:
						cancel()
					}
				}
			}()
		}
	}
}

func ownStatus(t *testing.T, field string) string {
	return regexp.MustCompile(field + `:\s*(\w+)`).FindStringSubmatch(string(fixtures.Read(t, "/proc/self/status")))[1]
}

// holdings are what a run could leave behind.
type holdings struct{ goroutines, descriptors, temporaryFiles int }

func held() holdings {
	descriptors, _ := os.ReadDir("/proc/self/fd")
	files, _ := os.ReadDir(os.TempDir())
	return holdings{runtime.NumGoroutine(), len(descriptors), len(files)}
}

func TestStoppingEarlyLeavesNothingBehind(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	stopEarly(t) // fills the pools
	before := held()
	for range 2 {
		stopEarly(t)
	}
	// A goroutine is counted for a moment after it has said that it is done.
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if now := held(); now.goroutines <= before.goroutines && now.descriptors <= before.descriptors && now.temporaryFiles == 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("%+v, and before %+v", now, before)
		}
	}
}

// hostCase is set in a process that this test binary starts, as registering happens once.
const hostCase = "FRAMEPIPE_TEST_HOST"

func TestAHostWithThePluginOnItsPath(t *testing.T) {
	if os.Getenv(hostCase) != "" {
		beHost(t, os.Getenv(hostCase))
		return
	}
	registry := "GST_REGISTRY=" + t.TempDir() + "/registry"
	for _, first := range []string{"nothing", "gst.Init", "elements.Register", "the plugin"} {
		env := []string{hostCase + "=" + first, "GST_PLUGIN_PATH=" + fixtures.Root("bin"), registry}
		if first == "the plugin" {
			env = append(env, "G_DEBUG=") // GLib objects to the second runtime's types
		}
		result := fixtures.Run(t, fixtures.Command(t, env, os.Args[0], "-test.run=^"+t.Name()+"$"))
		if result.Status != 0 || result.Output != "PASS\n" && first != "the plugin" {
			t.Errorf("after %s, the status is %d and the output:\n%s", first, result.Status, result.Output)
		}
	}
}

func hostState(t *testing.T) string {
	collector := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(collector)
	folder, _ := os.Getwd()
	return fmt.Sprint(os.Environ(), folder, collector, runtime.GOMAXPROCS(0), ownStatus(t, "SigIgn"), ownStatus(t, "SigCgt"), fixtures.Children(os.Getpid()))
}

func beHost(t *testing.T, first string) {
	debug.SetGCPercent(77)
	before := hostState(t)
	if first != "nothing" {
		gst.Init(nil)
		if gst.Find("fpcolorconv") == nil {
			t.Fatal("the plugin is not on the path")
		}
	}
	switch first {
	case "elements.Register":
		if err := elements.Register(nil); err != nil {
			t.Fatal(err)
		}
	case "the plugin":
		_, _ = gst.NewElement("fpcolorconv")
		if err := framepipe.Register(); err == nil || !strings.Contains(err.Error(), "second Go runtime") {
			t.Errorf("registering gave %v", err)
		}
		return
	}
	want, given := video(t, "h264.mp4").Frames, 0
	for frame, err := range play(t.Context(), samples, framepipe.Options{}, "h264.mp4") {
		if err != nil || sum(frame) != want[given] {
			t.Fatalf("frame %d is wrong: %v", given, err)
		}
		given++
		if given == 1 && hostState(t) != before {
			t.Errorf("the run changed\n%s\nto\n%s", before, hostState(t))
		}
	}
	if given != len(want) || strings.Contains(string(fixtures.Read(t, "/proc/self/maps")), "libgstframepipe") {
		t.Errorf("%d frames, or the plugin was loaded", given)
	}
}

func TestABufferFromElsewhereHasNoIdentity(t *testing.T) {
	if err := framepipe.Register(); err != nil {
		t.Fatal(err)
	}
	for _, buffer := range []*gst.Buffer{nil, gst.NewEmptyBuffer()} {
		if id, found := framepipe.IdentityOf(buffer); found || id != (framepipe.Identity{}) {
			t.Errorf("found %+v", id)
		}
	}
}
