package main

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// evict drops a file from the page cache.
func evict(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	// Pages that are not yet written would stay. A read-only file system has none, and may refuse.
	_ = file.Sync()
	return errors.Join(unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close())
}

// bytesRead is what read calls have given this process and all its descendants that were waited for.
// Libraries are mapped, so only their headers count. It is 0 if the kernel keeps no count.
func bytesRead() (bytes int64) {
	text, _ := os.ReadFile("/proc/self/io")
	_, _ = fmt.Sscanf(string(text), "rchar: %d", &bytes)
	return bytes
}
