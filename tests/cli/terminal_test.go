package cli

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/framepipe/framepipe/tests/fixtures"
)

var bar = regexp.MustCompile(`\d+ %.*\[.*\].*1/2 inputs, [1-9]\d* frames, \d+ frames/s, [\dms]+ left`)

// The run is far longer than the wait for its bar, and the signal ends it.
func TestBarOnATerminalAndSignals(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		output := t.TempDir()
		command := fixtures.PipelineCommand(t, nil, "run", fixtures.DecodeConfig,
			fixtures.Path("720p-9000.mp4"), fixtures.Path("audio-only.mp4"), "-j", "2", "-o", output)
		terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: 100})
		fixtures.Check(t, err)
		var shown bytes.Buffer
		for lines := bufio.NewScanner(io.TeeReader(terminal, &shown)); !bar.Match(shown.Bytes()); {
			if !lines.Scan() {
				t.Fatalf("no bar in %q", shown.String())
			}
		}
		fixtures.Check(t, command.Process.Signal(signal))
		_, _ = io.Copy(&shown, terminal) // ends with an error when the program does
		_ = command.Wait()
		fixtures.Check(t, terminal.Close())
		fixtures.Result{Status: command.ProcessState.ExitCode(), Output: shown.String()}.
			Expect(t, status, "the file has no video stream", "0 inputs done, 1 failed, 1 left unfinished")

		for _, file := range fixtures.Files(t, output) {
			if strings.HasPrefix(file, ".framepipe/") && strings.HasSuffix(file, ".trail") { // it tells the next run of the frames
				continue
			}
			if !strings.HasSuffix(file, ".jpg") {
				t.Fatalf("%s was left", file)
			}
			fixtures.Picture(t, output, file)
		}
	}
}
