package launch

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/tests/fixtures"
)

var loadPlugins = sync.OnceValue(func() bool {
	files, _ := filepath.Glob(filepath.Join(fixtures.Plugins, "*.so"))
	for _, file := range files {
		_, _ = gst.LoadPluginFile(file)
	}
	return gst.Find("h264parse") != nil
})

// NeedParsers loads fixtures.Plugins into this process, without which the test cannot run.
func NeedParsers(t testing.TB) {
	t.Helper()
	if !loadPlugins() {
		fixtures.Unavailable(t, "there is no h264parse; 'make plugins' fetches it")
	}
}
