package worker

import (
	"os"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/store"
)

// claims is a set of paths, at about a bit each.
type claims map[claimBlock]uint64

type claimBlock struct {
	before, after string
	digits        int
	block         uint64
}

func locate(path string) (claimBlock, uint64) {
	before, digits, number, after := store.SplitNumber(path)
	return claimBlock{before, after, digits, number / 64}, 1 << (number % 64)
}

func (c claims) take(path string) (isNew bool) {
	at, bit := locate(path)
	taken := c[at]
	c[at] = taken | bit
	return taken&bit == 0
}

func (c claims) drop(path string) {
	at, bit := locate(path)
	if c[at] &^= bit; c[at] == 0 {
		delete(c, at)
	}
}

func (c claims) release(files []records.Series) {
	for path := range records.Expand(files) {
		c.drop(path)
	}
}

// claim keeps two inputs from one path, and puts the path on the trail.
func (p *play) claim(path string, shared bool) error {
	recorded := records.Relative(p.Output, path)
	if !shared {
		if err := p.reserve(path, recorded); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !shared {
		p.paths.Add(recorded)
	}
	var err error
	if p.trail == nil {
		p.trail, err = records.NewTrail(records.TrailPath(p.Scratch), p.Key, p.Mark)
	}
	if err == nil {
		err = p.trail.Add(recorded, shared)
	}
	p.result.Unwritable = p.result.Unwritable || err != nil
	return err
}

// reserve asks the records only where there is a file: that of a finished input would be there.
func (p *play) reserve(path, recorded string) error {
	s := p.server
	s.mu.Lock()
	isNew := s.claimed.take(recorded)
	s.mu.Unlock()
	if !isNew {
		return store.WrittenTwice(path)
	} else if p.Distinct && storage.IsRemote(path) {
		return nil
	} else if _, err := os.Lstat(path); err != nil && !storage.IsRemote(path) {
		return nil
	}
	a, err := p.ask(report{Claim: recorded})
	if a.Refused {
		err = store.WrittenTwice(path)
	}
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.claimed.drop(recorded)
	}
	return err
}
