package cli

/*
#include <malloc.h>

static void trim(void) {
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
*/
import "C"

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// These are the bytes of garbage that a heap may gain. The worker's has few pointers, so it is cheap to collect.
const runnerHeadroom, workerHeadroom = 8 << 20, 3 << 20

// limitHeapGrowth makes the collector run sooner as the heap grows. By default it lets the heap
// double, and a million inputs would then take 200 MB for as long as the run lasts.
func limitHeapGrowth(headroom uint64) {
	const leastPercent = 15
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

// trimArenas gives the pages that C code has freed back to the system. glibc keeps them in the
// arena of the thread that took them, and each edit brings new threads, so every arena would
// grow to the most that it ever held.
func trimArenas() {
	for range time.Tick(5 * time.Second) {
		C.trim()
	}
}
