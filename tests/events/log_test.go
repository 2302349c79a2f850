package events

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestARunsLogHasTimesExceptInTheJournal(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	broken := fixtures.Write(t, []byte("no video"), folder, "broken.mp4")
	for _, c := range []struct {
		stages         string
		journal, timed bool
	}{{toFiles, false, true}, {toFiles, true, false}, {"nvdecsrc, nosuchsink", false, false}} {
		log := fixtures.Must(os.Create(filepath.Join(t.TempDir(), "log")))
		stat := fixtures.Must(log.Stat()).Sys().(*syscall.Stat_t)
		if !c.journal { // The variable is inherited by a program whose output goes elsewhere.
			stat.Ino++
		}
		run := command(t, folder, c.stages, broken)
		run.Env, run.Stderr = append(run.Env, fmt.Sprintf("JOURNAL_STREAM=%d:%d", stat.Dev, stat.Ino)), log
		_, _ = run.Run(), log.Close()
		text := string(fixtures.Read(t, log.Name()))
		for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
			if line == "" || (fixtures.WithoutTimes(line) != line) != c.timed {
				t.Errorf("%+v gives:\n%s", c, text)
			}
		}
	}
}

func TestStockSinksCountTheirFrames(t *testing.T) {
	for stages, want := range map[string]string{
		"nvdecsrc, fakesink": "60 frames (0.0 MB)",
		"nvdecsrc, colorconv: {width: 100, height: 100, format: GRAY8}, filesink: {location: a.raw}": "60 frames (0.6 MB)",
		"nvdecsrc, nvjpegenc, matroskamux, filesink: {location: a.mkv}":                              "60 frames",
		"nvdecsrc, nvjpegenc, splitmuxsink: {location: a%d.mov, muxer-factory: qtmux}":               "60 frames",
		"nvdecsrc, videoconvert, y4menc, fakesink":                                                   "60 frames",
		"videotestsrc: {num-buffers: 7}, jpegenc, rtpjpegpay, fakesink":                              "7 frames",
		"videotestsrc: {num-buffers: 1, is-live: true}, fakesink":                                    "1 frame ",
		"videotestsrc: {num-buffers: 7}, jpegenc, tee: [[framesink], [fakesink]]":                    "7 frames",
		"audiotestsrc: {num-buffers: 7}, fakesink":                                                   "0 frames",
	} {
		t.Run(stages, func(t *testing.T) {
			t.Parallel()
			var inputs []string
			if strings.HasPrefix(stages, "nvdecsrc") {
				inputs = []string{video}
			}
			fixtures.Run(t, command(t, t.TempDir(), stages, inputs...)).Expect(t, 0, "1 input done: "+want)
		})
	}
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	t.Parallel()
	// The program is not installed where systemd looks for it.
	unit := regexp.MustCompile(`(?m)^ExecStart=pipeline `).ReplaceAllLiteral(
		fixtures.Read(t, fixtures.Root("deploy", "framepipe.service")), []byte("ExecStart=/bin/true "))
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil {
		t.Skip("systemd is not installed")
	}
	path := fixtures.Write(t, unit, t.TempDir(), "framepipe.service")
	result := fixtures.Run(t, fixtures.Command(t, nil, analyze, "verify", "--man=no", path))
	if result.Status != 0 || strings.Contains(result.Output, "framepipe.service") {
		t.Errorf("status %d: %s", result.Status, result.Output)
	}
}
