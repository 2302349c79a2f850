package batch

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/store"
)

// Claim implements worker.Order.
func (t *task) Claim(recorded string) (refusal string, err error) {
	p := t.pass
	path := p.book.Resolve(recorded)
	if t.isSource(path) {
		return path + " is an input, and would be replaced; write to another folder, or set update to allow it", nil
	}
	allowed, err := p.book.Claim(t.queue.batch.ctx, recorded, p.key(t.input), func(other records.Key) bool {
		inConfig := slices.ContainsFunc(p.Config.Pipelines, func(c config.Pipeline) bool { return c.Name == string(other.Pipeline) })
		return !inConfig && other.Pipeline != p.RecordedAs && p.listed().names[string(other.Name)]
	})
	if !allowed && err == nil {
		refusal = store.WrittenTwice(path).Error()
	}
	return refusal, err
}

func (t *task) isSource(path string) bool {
	source, _ := os.Stat(t.input.Location)
	target, _ := os.Lstat(path)
	absolute := records.Relative("", path)
	direct, _ := filepath.EvalSymlinks(absolute)
	passes, b := []*pass{t.pass}, t.queue.batch
	b.locked(func() {
		for _, q := range b.queues {
			if q.pass != nil {
				passes = append(passes, q.pass)
			}
		}
	})
	return os.SameFile(source, target) || slices.ContainsFunc(passes, func(p *pass) bool {
		return p.listed().sources[absolute] || p.listed().sources[direct]
	})
}

// roster is a pass's inputs, to be looked up. Most passes never need one.
type roster struct{ names, sources map[string]bool }

func (p *pass) newRoster() roster {
	r := roster{map[string]bool{}, map[string]bool{}}
	for _, in := range p.Files {
		r.names[in.Name], r.sources[in.Key()] = true, true
	}
	return r
}
