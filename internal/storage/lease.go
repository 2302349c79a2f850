package storage

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// No time is ever compared with another host's: a lease is dead when it is seen not to change.
const (
	renewEvery = 2 * time.Second
	// renewWithin ends before leaseTerm does, so a holder gives up before anyone takes over.
	renewWithin   = 10 * time.Second
	leaseTerm     = 15 * time.Second
	watchEvery    = 250 * time.Millisecond
	leasePatience = 4 * time.Second
)

// version is a lease as it was read. Its etag is empty if there is none.
type version struct {
	holder
	etag string
}

func (o object) readLease(ctx context.Context) (v version, err error) {
	body, etag, err := o.open(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return v, nil
	} else if err != nil {
		return v, err
	}
	defer func() { _ = body.Close() }()
	text, err := io.ReadAll(io.LimitReader(body, 1<<16))
	if errors.Is(err, ErrChanged) {
		return o.readLease(ctx)
	}
	// Anything else, such as a local lock's empty file that was copied here, is a lease that nobody renews.
	_ = json.Unmarshal(text, &v.holder)
	v.etag = etag
	return v, err
}

// watchLease returns once the lease is free to take, or has been seen to live.
func (o object) watchLease(ctx context.Context) (v version, live bool, err error) {
	first, err := o.readLease(ctx)
	since := time.Now()
	for v = first; err == nil && v.etag != "" && !v.isGone(); {
		if v.etag != first.etag {
			return v, true, nil
		}
		// Only a reading that begins after the term shows that the whole term passed.
		if err = sleep(ctx, watchEvery); err == nil {
			expired := time.Since(since) >= leaseTerm
			if v, err = o.readLease(ctx); expired && v.etag == first.etag {
				break
			}
		}
	}
	return v, false, err
}

func (buckets) isLocked(ctx context.Context, url string) (bool, error) {
	o, err := locateFile(ctx, url)
	if err != nil {
		return false, err
	}
	_, live, err := o.watchLease(ctx)
	return live, err
}

func (buckets) lock(ctx context.Context, url string, wait bool) (*Held, error) {
	o, err := locateFile(ctx, url)
	if err != nil {
		return nil, err
	}
	for l := (&lease{object: o, version: version{holder: newHolder()}}); ; {
		found, live, err := o.watchLease(ctx)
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
	object
	version
	// safeUntil is before anyone could have watched the last write for long enough.
	safeUntil atomic.Pointer[time.Time]
}

// take looks again a little after it has written, since some servers let two writes pass one condition.
func (l *lease) take(ctx context.Context) (ours bool, err error) {
	if _, err := l.write(ctx); err != nil {
		return false, err
	}
	_ = sleep(ctx, watchEvery)
	found, err := l.readLease(ctx)
	return err == nil && found.Token == l.Token, err
}

// write replaces the version last seen, and reports whether the lease is now ours.
func (l *lease) write(ctx context.Context) (ours bool, err error) {
	l.Renewals++
	text, _ := json.Marshal(l.holder)
	request := &s3.PutObjectInput{Bucket: &l.name, Key: &l.key, Body: bytes.NewReader(text), ContentType: new("application/json"), IfMatch: new(l.etag)}
	if l.etag == "" {
		request.IfMatch, request.IfNoneMatch = nil, new("*")
	}
	sent := time.Now()
	defer func() {
		if ours {
			l.safeUntil.Store(new(sent.Add(renewEvery + renewWithin + time.Second)))
		}
	}()
	written, err := l.client.PutObject(ctx, request)
	if err == nil {
		l.etag = aws.ToString(written.ETag)
		return true, nil
	} else if status := statusOf(err); status != http.StatusPreconditionFailed && status != http.StatusConflict && codeOf(err) != "NoSuchKey" {
		return false, l.explain(ctx, err)
	}
	// The other writer may be an attempt of our own whose answer was lost.
	found, err := l.readLease(ctx)
	if ours = err == nil && found.Token == l.Token; ours {
		l.etag = found.etag
	}
	return ours, err
}

func (l *lease) hold() *Held {
	lasting := WithStallTimeout(context.Background(), leasePatience)
	ctx, cancel := context.WithCancel(lasting)
	held := &Held{lost: make(chan struct{}), safeUntil: &l.safeUntil}
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for sleep(ctx, renewEvery) == nil {
			// One that was cut off could land after the release, and leave the lease behind.
			if !l.renew(lasting) {
				close(held.lost)
				return
			}
		}
	})
	held.release = sync.OnceFunc(func() {
		cancel()
		renewing.Wait()
		ctx, cancel := context.WithTimeout(lasting, leasePatience)
		defer cancel()
		// A lease that stays behind only makes the next taker wait.
		if found, err := l.readLease(ctx); err == nil && found.Token == l.Token {
			_, _ = l.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &l.name, Key: &l.key, IfMatch: &found.etag})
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
		} else if sleep(ctx, watchEvery) != nil {
			return false
		}
	}
}
