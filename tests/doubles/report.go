package doubles

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// Work counts what a GPU was given, its self-tests included.
type Work struct{ Decodes, Launches, Encodes int }

// NewReport returns a setting for a process's environment, and a function that reads the work
// done so far on each GPU by that process and its children, however they ended.
func NewReport(t testing.TB) (setting string, read func() map[int]Work) {
	path := fixtures.Write(t, nil, filepath.Join(t.TempDir(), "report"))
	return "DOUBLE_REPORT=" + path, func() map[int]Work {
		t.Helper()
		devices := map[int]Work{}
		for line := range strings.Lines(string(fixtures.Read(t, path))) {
			var device int
			var function string
			if _, err := fmt.Sscan(line, &device, &function); err != nil {
				t.Fatalf("the report has %q: %v", line, err)
			}
			work := devices[device]
			*map[string]*int{"cuvidDecodePicture": &work.Decodes, "cuLaunchKernel": &work.Launches, "nvjpegEncodeYUV": &work.Encodes}[function]++
			devices[device] = work
		}
		return devices
	}
}
