package lock

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// holder is the JSON content of a lease object.
type holder struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Space identifies the boot and the PID namespace that PID belongs to. It is empty if unknown.
	Space string `json:"space"`
	// Token is unique to one taking of the lease. Renewals gives each write another ETag.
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

// isGone reports whether the holder is known to be dead. It returns false if the PID has been reused.
func (h holder) isGone() bool {
	if host, _ := os.Hostname(); h.Space == "" || h.Space != pidSpace() || h.Host != host || h.PID <= 0 {
		return false
	}
	// The state follows the command's name, which is in parentheses. Z is a zombie.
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
