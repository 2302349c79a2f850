package sink

import (
	"errors"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
)

// liveOutput is where a sink's live frames go. The zero value is not open.
type liveOutput struct {
	writer *output.Writer
	// shards stands in front of the writer for a tar.
	shards *output.Shards
	// own is set unless the sink has joined a series. It is for the input called name.
	own  *output.Series
	name string
	// noted is the last input whose live frames the folder was told of, and checked the last that it was asked about.
	noted, checked frame.Input
}

func (l *liveOutput) end() error {
	if l.shards == nil {
		return nil
	}
	return l.shards.End()
}

func (s *sink) joinSeries() error {
	if s.kind == PooledTar {
		return output.ErrLiveTar
	} else if err := s.checkLive(); err != nil || s.rehearsal || s.kind == Stdout {
		return err
	}
	return s.openLive(s.series.files)
}

func (s *sink) openLive(series *output.Series) (err error) {
	if s.live.writer, err = series.Open(s.output(), s.element.Warn); err == nil && s.kind.IsTar() {
		s.live.shards = s.live.writer.Shards(shard.Recipe{Unit: s.unit}, s.shardBytes(), s.run.add)
	}
	return err
}

// errLiveInJob keeps frames from being written where no record would list them.
var errLiveInJob = errors.New("this was taken for a file, but comes at a camera's pace; set nvdecsrc's realtime for a camera, or download a file first")

func (s *sink) storeLive(f shard.Frame, identified bool) error {
	if s.rehearsal {
		return s.checkLive()
	}
	if s.series == nil && (s.live.writer == nil || f.Name != s.live.name) {
		if err := s.checkLive(); err != nil {
			return err
		} else if s.job != nil && f.Live() {
			return errLiveInJob
		}
		s.closeLive()
		s.live = liveOutput{own: output.NewSeries(f.Name), name: f.Name}
		if err := s.openLive(s.live.own); err != nil {
			return err
		}
	}
	if s.live.noted != f.Input {
		s.live.noted = f.Input
		if err := s.output().StreamNote(f.Input).Write(); err != nil {
			s.element.Warn("if this stream becomes a file, a later run could write over its frames: " + err.Error())
		}
	}
	if s.live.shards != nil {
		return s.live.shards.Write(f)
	}
	written, err := s.live.writer.Write(f.Identity, identified, f.Data)
	if written {
		s.run.add(1, int64(len(f.Data)))
	}
	return err
}

// checkNotStreamed is asked of each frame that is not live.
func (s *sink) checkNotStreamed(in frame.Input) (err error) {
	if s.live.checked != in {
		if err = s.output().StreamNote(in).Check(); err == nil {
			s.live.checked = in
		}
	}
	return err
}

// closeLive also ends the retention of a series of the sink's own.
func (s *sink) closeLive() {
	if err := s.live.end(); err != nil {
		s.element.Warn(err.Error())
	}
	if s.live.writer != nil {
		s.live.writer.Close()
	}
	if s.live.own != nil {
		s.live.own.Close()
	}
	s.live = liveOutput{}
}
