package cli

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// keepHeapTight has the collector run sooner as the heap grows. By default it lets the heap
// double, and a million inputs take 200 MB for as long as the run lasts.
func keepHeapTight() {
	const headroom, leastPercent = 8 << 20, 15
	if os.Getenv("GOGC") != "" {
		return
	}
	live, percent := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 100
	for range time.Tick(100 * time.Millisecond) {
		metrics.Read(live)
		if now := int(max(leastPercent, min(100, 100*headroom/max(1, live[0].Value.Uint64())))); now != percent {
			percent = now
			debug.SetGCPercent(percent)
		}
	}
}
