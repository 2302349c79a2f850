package batch

import (
	"hash/maphash"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/watch"
)

// version tells whether an input, or what is to be made of it, has changed.
type version struct {
	// source is zero if the file cannot be found.
	source, work uint64
}

var versionSeed = maphash.MakeSeed()

// versionOf hashes the work for an input, and its source too if the batch watches.
func (b *Batch) versionOf(p *pass, in *inputs.Input, info storage.Info) (v version) {
	type source struct {
		key            string
		size, modified int64
	}
	type work struct{ fingerprint, output, labels string }
	if b.Watch && info != (storage.Info{}) {
		v.source = maphash.Comparable(versionSeed, source{in.Key(), info.Size, info.Modified.UnixNano()})
	}
	v.work = maphash.Comparable(versionSeed, work{p.jpegFingerprint, p.Config.Output, string(in.Row.LabelsJSON())})
	return v
}

// sighting is when a file was first seen with its present size and time.
type sighting struct {
	info  storage.Info
	since time.Time
}

const (
	// stillFor is how long a new file must stay unchanged.
	stillFor = 2 * time.Second
	// longAgo is the age at which a file is taken at once. It allows for a file server whose clock is behind.
	longAgo = time.Minute
)

// isGrowing reports whether a file may still be being written. Remote objects appear atomically.
func (s *scanner) isGrowing(in *inputs.Input, info storage.Info) bool {
	if address.IsURL(in.Location) {
		return false
	}
	stored, known := s.growing.Load(in.Name)
	seen, _ := stored.(sighting)
	old := !known && time.Since(info.Modified) > longAgo
	if !old && (seen.info.Size != info.Size || !seen.info.Modified.Equal(info.Modified)) {
		seen = sighting{info, time.Now()}
		s.growing.Store(in.Name, seen)
	}
	if !old && time.Since(seen.since) < stillFor || watch.IsBeingWritten(in.Location) {
		return true
	}
	s.growing.Delete(in.Name)
	return false
}
