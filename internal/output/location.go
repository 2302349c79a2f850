package output

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/storage"
)

// Output says where and how a sink writes.
type Output struct {
	// Location is a template.
	Location    string
	FirstNumber int64
	// Update lets a frame replace a file.
	Update bool
	Limits Limits
}

// Check refuses an output whose settings do not go together.
func (o Output) Check() error {
	template, err := ParseTemplate(o.Location)
	switch {
	case err != nil:
		return err
	case o.Update && template.has(shardField):
		return errors.New("update is not for numbered shards; remove it")
	case o.Limits.IsZero():
		return nil
	case template.Kind() == KindStdout:
		return errors.New("max-age and max-bytes delete files, and standard output is none; remove them")
	}
	return template.checkDeletable()
}

// ErrLiveTar says what a live input's shards must be called.
var ErrLiveTar = errors.New("the shards of a live input need {name} and {shard} in the location, as in {name}-{shard:06}.tar")

// CheckLive also refuses an output that does not suit an input without an end.
func (o Output) CheckLive() error {
	template, err := ParseTemplate(o.Location)
	if err != nil {
		return err
	}
	switch kind := template.Kind(); {
	case kind == KindStdout:
	case kind == KindArray:
		return errors.New("an array is written when its input ends, and a live input does not; write shards, such as {name}-{shard:06}.tar, or a file for each frame")
	case storage.IsRemote(o.Location):
		return errors.New("live output cannot go to s3://; write to a folder, and copy from there")
	case kind.IsTar() && !template.has(shardField):
		return ErrLiveTar
	case kind == KindFiles && !o.Update && !template.has(frameField, timeField, countField, utcField):
		return errors.New("every frame of a live input would get the same path; put {utc}, {frame} or {n} in the location, or set update to keep only the latest")
	}
	return o.Check()
}

// location is one template's files for one live input. All of its writers share it.
type location struct {
	template *Template
	name     string
	pattern  *pattern
	// found is how far earlier output had come.
	found frame.Position
	// writers are the open ones, oldest first, and asked is the latest one's limits. The
	// series guards both.
	writers []*Writer
	asked   Limits

	mu sync.Mutex
	// retention is nil unless the location is in use.
	retention *retention
	numbers   numbers
	nextShard int64
	// latest is the newest frame that was written, and who wrote it.
	latest  order
	notices notices
	// underWay is set once a frame got as far as the disk. Failures are outages from then on.
	underWay bool
}

// survey looks at a location, and changes nothing there.
func survey(text, name string) (*location, error) {
	template, err := ParseTemplate(text)
	if err != nil {
		return nil, err
	}
	l := &location{template: template, name: name, pattern: newPattern(template, name)}
	if err := l.checkWritable(); err != nil {
		return nil, err
	}
	var highest marks
	if template.has(numberFields...) {
		err = walk{pattern: l.pattern, followLinks: true, visit: func(e entry) {
			for i, mark := range e.marks {
				highest[i] = max(highest[i], mark)
			}
		}}.run(context.Background())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell where earlier output ends: %w", err)
	}
	l.found = frame.Position{Index: highest[frameField], Clip: highest[clipField], Time: time.Duration(highest[timeField]) * time.Millisecond}
	l.numbers, l.nextShard = newNumbers(l.found, highest[countField], template.has(clipField)), highest[shardField]
	return l, nil
}

func (l *location) checkWritable() error {
	path, err := l.template.Path(frame.Identity{Input: frame.Input{Name: l.name}}, 0)
	if err != nil {
		return err
	}
	if err := checkWritable(path); err != nil {
		return fmt.Errorf("%w; choose another location", storage.CannotWrite(path, err))
	}
	return nil
}

// retain starts the location's retention, or changes its limits to those asked for.
func (l *location) retain(onlyLoosen bool, batch int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	limits := l.asked
	if onlyLoosen && l.retention == nil {
		limits = Limits{}
	} else if onlyLoosen {
		limits = limits.loosest(l.retention.limits)
	}
	if l.retention == nil {
		l.retention = startRetention(l.pattern, &l.mu, limits, batch)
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
