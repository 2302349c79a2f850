package rolling

import (
	"fmt"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/storage"
)

// location is one template's files for one live input. All of its writers share it.
type location struct {
	template *template.Template
	name     string
	pattern  *template.Pattern
	// found is where the output of earlier runs ends.
	found frame.Position
	// writers are the open ones, oldest first. wanted is the limits that the latest one asked for, which
	// during a Hold may not be in force yet. The Store's lock guards both.
	writers []*Writer
	wanted  Limits

	mu sync.Mutex
	// retention is nil unless the location is in use.
	retention *retention
	numbering numbering
	nextShard int64
	// latest is the newest frame that was written.
	latest   order
	warnings warnings
	// everWritten is set once a frame has reached the disk. From then on, a failure only drops frames.
	everWritten bool
}

// newLocation checks a location and finds where its earlier output ends. It changes no file.
func newLocation(t *template.Template, name string) (*location, error) {
	l := &location{template: t, name: name, pattern: t.Pattern(name)}
	if err := l.checkWritable(); err != nil {
		return nil, err
	}
	var next template.Numbers
	if t.Has(template.Counters...) {
		if err := eachEarlier(l.pattern, func(e entry) {
			for i, number := range e.next {
				next[i] = max(next[i], number)
			}
		}); err != nil {
			return nil, err
		}
	}
	l.found = frame.Position{Index: next[template.Frame], Clip: next[template.Clip], Shot: next[template.Shot], Time: time.Duration(next[template.Time]) * time.Millisecond}
	l.numbering, l.nextShard = newNumbering(l.found, next[template.Count], t.Has(template.Clip)), next[template.Shard]
	return l, nil
}

func (l *location) checkWritable() error {
	path, err := l.template.Path(frame.Identity{Input: frame.Input{Name: l.name}}, 0)
	if err != nil {
		return err
	} else if err := storage.CheckWritable(path); err != nil {
		return fmt.Errorf("%w; choose another location", storage.CannotWrite(path, err))
	}
	return nil
}

// added tells the retention of a new file. See retention.added for replacedSize. It needs mu.
func (l *location) added(path string, size, replacedSize int64) {
	if l.retention != nil {
		l.retention.added(file{l.pattern.Relative(path), size, time.Now().UnixNano()}, replacedSize)
	}
}

// retain starts the location's retention, or changes its limits to the wanted ones.
func (l *location) retain(onlyLoosen bool, capacity int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var limits Limits
	if !onlyLoosen {
		limits = l.wanted
	} else if r := l.retention; r != nil {
		limits = Limits{Age: looser(l.wanted.Age, r.limits.Age), Bytes: looser(l.wanted.Bytes, r.limits.Bytes)}
	}
	if l.retention == nil {
		l.retention = startRetention(l, limits, capacity)
	}
	l.retention.setLimits(limits)
}

// release stops the retention. Nothing is deleted once it has returned.
func (l *location) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.retention != nil {
		l.retention.cancel()
		l.retention = nil
	}
}
