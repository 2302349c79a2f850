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
	// source is zero where there is none to be found.
	source, work uint64
}

var versionSeed = maphash.MakeSeed()

// workVersion leaves the source out, for a batch that does not watch.
func workVersion(p *pass, in *inputs.Input) version { return versionOf(p, in, storage.Info{}) }

func versionOf(p *pass, in *inputs.Input, info storage.Info) (v version) {
	type source struct {
		key            string
		size, modified int64
	}
	type work struct{ fingerprint, output, labels string }
	if info != (storage.Info{}) {
		v.source = maphash.Comparable(versionSeed, source{in.Key(), info.Size, info.Modified.UnixNano()})
	}
	v.work = maphash.Comparable(versionSeed, work{p.jpegFingerprint, p.Config.Output, string(in.Row.LabelsJSON())})
	return v
}

// sighting is when a file was first seen as it is now.
type sighting struct {
	info  storage.Info
	since time.Time
}

const (
	// stillFor is how long a new file must stay as it is.
	stillFor = 2 * time.Second
	// longAgo allows for a file server whose clock is behind.
	longAgo = time.Minute
)

// isGrowing reports whether a file may still be being written. Objects appear whole.
func (s *surveyor) isGrowing(in *inputs.Input, info storage.Info) bool {
	if address.IsURL(in.Location) {
		return false
	}
	s.mu.Lock()
	seen, known := s.growing[in.Name]
	still := !known && time.Since(info.Modified) > longAgo
	if !still && (seen.info.Size != info.Size || !seen.info.Modified.Equal(info.Modified)) {
		seen = sighting{info, time.Now()}
		s.growing[in.Name] = seen
	}
	s.mu.Unlock()
	if !still && time.Since(seen.since) < stillFor || watch.IsBeingWritten(in.Location) {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.growing, in.Name)
	return false
}
