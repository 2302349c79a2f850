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

import "time"

// keepArenasTrim gives the pages that C code has freed back to the system. glibc keeps them in the
// arena of the thread that took them, and each edit brings new threads, so every arena would
// grow to the most that it ever held.
func keepArenasTrim() {
	for range time.Tick(5 * time.Second) {
		C.trim()
	}
}
