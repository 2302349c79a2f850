package lock

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/storage"
)

// A lease has expired when another process has watched it stay the same for leaseTerm, so the
// clocks of different hosts are never compared.
const (
	renewEvery = 2 * time.Second
	// renewWithin ends before leaseTerm does, so a holder gives up before anyone takes over.
	renewWithin  = 10 * time.Second
	leaseTerm    = 15 * time.Second
	watchEvery   = 250 * time.Millisecond
	stallTimeout = 4 * time.Second
)

// version is a lease as it was read. Its etag is empty if there is none.
type version struct {
	holder
	etag string
}

func readLease(ctx context.Context, url string) (v version, err error) {
	text, etag, err := storage.ReadWithETag(ctx, url, 1<<16)
	if errors.Is(err, fs.ErrNotExist) {
		return v, nil
	} else if errors.Is(err, storage.ErrChanged) {
		return readLease(ctx, url)
	}
	// Other content, such as an empty local lock file that was copied here, counts as a lease that nobody renews.
	_ = json.Unmarshal(text, &v.holder)
	v.etag = etag
	return v, err
}

// watchLease returns once the lease is free to take, or once its holder has renewed it.
func watchLease(ctx context.Context, url string) (v version, live bool, err error) {
	first, err := readLease(ctx, url)
	since := time.Now()
	for v = first; err == nil && v.etag != "" && !v.isGone(); {
		if v.etag != first.etag {
			return v, true, nil
		}
		// Only a read that starts after the term shows that the lease was unchanged for all of it.
		if err = storage.Sleep(ctx, watchEvery); err == nil {
			expired := time.Since(since) >= leaseTerm
			v, err = readLease(ctx, url)
			if expired && v.etag == first.etag {
				break
			}
		}
	}
	return v, false, err
}

func takeLease(ctx context.Context, url string, wait bool) (*Held, error) {
	l := &lease{url: url, version: version{holder: newHolder()}}
	for {
		found, live, err := watchLease(ctx, url)
		if err != nil {
			return nil, err
		} else if live && !wait {
			return nil, fmt.Errorf("%s is %w by %s", url, ErrLocked, found.holder)
		} else if live {
			continue
		}
		l.etag = found.etag
		if ours, err := l.take(ctx); err != nil {
			return nil, err
		} else if ours {
			return l.hold(), nil
		}
	}
}

type lease struct {
	url string
	version
	// safeUntil is a time before which no other process can have seen the lease expire.
	safeUntil atomic.Pointer[time.Time]
}

// take reads the lease back shortly after writing it, because some servers let two conditional writes both succeed.
func (l *lease) take(ctx context.Context) (ours bool, err error) {
	if _, err := l.write(ctx); err != nil {
		return false, err
	}
	_ = storage.Sleep(ctx, watchEvery)
	found, err := readLease(ctx, l.url)
	return err == nil && found.Token == l.Token, err
}

// write replaces the version last seen, and reports whether the lease is now ours.
func (l *lease) write(ctx context.Context) (ours bool, err error) {
	l.Renewals++
	text, _ := json.Marshal(l.holder)
	sent := time.Now()
	etag, err := storage.PutIfMatch(ctx, l.url, l.etag, text)
	if errors.Is(err, storage.ErrChanged) {
		// The other writer may be an attempt of our own whose answer was lost.
		found, err := readLease(ctx, l.url)
		if err != nil || found.Token != l.Token {
			return false, err
		}
		etag = found.etag
	} else if err != nil {
		return false, err
	}
	l.etag = etag
	l.safeUntil.Store(new(sent.Add(renewEvery + renewWithin + time.Second)))
	return true, nil
}

func (l *lease) hold() *Held {
	lasting := storage.WithStallTimeout(context.Background(), stallTimeout)
	ctx, cancel := context.WithCancel(lasting)
	held := &Held{lost: make(chan struct{}), safeUntil: &l.safeUntil}
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for storage.Sleep(ctx, renewEvery) == nil {
			// A renewal is never cancelled: it could still arrive after the release, and leave the lease behind.
			if !l.renew(lasting) {
				close(held.lost)
				return
			}
		}
	})
	held.release = sync.OnceFunc(func() {
		cancel()
		renewing.Wait()
		ctx, cancel := context.WithTimeout(lasting, stallTimeout)
		defer cancel()
		// A lease that stays behind only makes the next taker wait.
		if found, err := readLease(ctx, l.url); err == nil && found.Token == l.Token {
			_ = storage.RemoveIfMatch(ctx, l.url, found.etag)
		}
	})
	return held
}

func (l *lease) renew(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, renewWithin)
	defer cancel()
	for {
		if ours, err := l.write(ctx); err == nil {
			return ours
		} else if storage.Sleep(ctx, watchEvery) != nil {
			return false
		}
	}
}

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
