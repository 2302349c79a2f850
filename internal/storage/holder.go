package storage

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// holder is the text of a lease.
type holder struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Space is the boot and the namespace in which PID means something. It is empty if unknown.
	Space string `json:"space"`
	// Token tells one taking of the lease from all others, and Renewals one version of its object.
	Token    string `json:"token"`
	Renewals int64  `json:"renewals"`
}

func newHolder() holder {
	host, _ := os.Hostname()
	return holder{Host: host, PID: os.Getpid(), Space: pidSpace(), Token: rand.Text()}
}

func pidSpace() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || namespaceErr != nil {
		return ""
	}
	return strings.TrimSpace(string(boot)) + " " + namespace
}

// isGone reports whether the holder is known to be dead. One whose PID has been reused is not.
func (h holder) isGone() bool {
	if host, _ := os.Hostname(); h.Space == "" || h.Space != pidSpace() || h.Host != host || h.PID <= 0 {
		return false
	}
	// The state follows the name, which is in brackets. Z is dead and not yet waited for.
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", h.PID))
	state := string(stat[strings.LastIndexByte(string(stat), ')')+1:])
	return errors.Is(unix.Kill(h.PID, 0), unix.ESRCH) || strings.HasPrefix(state, " Z")
}

func (h holder) String() string {
	if h.PID == 0 {
		return "another process"
	}
	return fmt.Sprintf("process %d on %s", h.PID, h.Host)
}
