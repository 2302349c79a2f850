package index

import (
	"context"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/packed"
)

// A process keeps the indexes of the long files that it has lately closed, so that the rows of a table, which
// open one video again and again, list its frames once. They are checked against the file as the cache is.

// snapshot is what an index had found when it was closed. It never changes, and its readers take copies.
type snapshot struct {
	key      snapshotKey
	infos    packed.List[Packet]
	headers  []headerChange
	complete bool
	// sparse is set if they came from the sample table, and unchecked is then as in sparseRead.
	sparse    bool
	unchecked []int

	// The rest is set only if the frames so far met no damage and no empty sample, and no range was half decoded.
	listing    listing
	display    displayState
	first      *frame.Video
	frameBytes int
}

// snapshotKey has the options that change what an index finds, so that results do not depend on earlier readers.
type snapshotKey struct {
	version string
	stream  int
	sparse  bool
	maxGOP  int
}

// snapshots has the one that was used longest ago first.
var snapshots struct {
	sync.Mutex
	list []*snapshot
}

func (x *Index) snapshotKey() snapshotKey {
	return snapshotKey{x.input.Version, x.packets.stream.Number, x.Sparse, x.MaxGOP}
}

func (l *listing) clone() listing {
	clone := *l
	clone.Frames, clone.frameOf = l.Frames.Clone(), l.frameOf.Clone()
	return clone
}

// share keeps the index for later readers, if it was costly to make.
func (x *Index) share() {
	t := x.packets
	if Budget.SharedPackets == 0 || t.infos.Len() < Budget.LeastShared || x.input.Version == "" || !x.begun || !t.canBeReused() {
		return
	}
	s := &snapshot{key: x.snapshotKey(), infos: t.infos.Clone(), headers: slices.Clip(t.headers), complete: t.complete}
	if x.sparse != nil {
		s.sparse, s.unchecked = true, x.sparse.unchecked
	}
	// Where the GPU has found no frame, the CPU has yet to try.
	if x.counting == nil && x.damage == nil && !x.gaps.consulted && x.Frames.Len() > x.gaps.count {
		s.listing, s.display, s.first, s.frameBytes = x.clone(), t.displayState, x.First.Load(), x.FrameBytes
	}
	snapshots.Lock()
	defer snapshots.Unlock()
	// Another reader may have gone further meanwhile.
	if old := takeSnapshot(s.key); old != nil && (old.infos.Len() > s.infos.Len() || old.infos.Len() == s.infos.Len() && old.listing.next > s.listing.next) {
		s = old
	}
	// The latest is kept whatever its length.
	snapshots.list = append(snapshots.list, s)
	for i, total := len(snapshots.list)-2, s.infos.Len(); i >= 0; i-- {
		total += snapshots.list[i].infos.Len()
		if total > Budget.SharedPackets {
			snapshots.list = slices.Delete(snapshots.list, 0, i+1)
			return
		}
	}
}

// takeSnapshot removes one from the list, and returns nil if there is none. It needs the lock.
func takeSnapshot(key snapshotKey) (s *snapshot) {
	if i := slices.IndexFunc(snapshots.list, func(s *snapshot) bool { return s.key == key }); i >= 0 {
		s = snapshots.list[i]
		snapshots.list = slices.Delete(snapshots.list, i, i+1)
	}
	return s
}

// dropSnapshots removes those of a file, whatever options they were made with.
func dropSnapshots(version string) {
	snapshots.Lock()
	defer snapshots.Unlock()
	snapshots.list = slices.DeleteFunc(snapshots.list, func(s *snapshot) bool { return s.key.version == version })
}

func findSnapshot(key snapshotKey) *snapshot {
	snapshots.Lock()
	defer snapshots.Unlock()
	s := takeSnapshot(key)
	if s != nil {
		snapshots.list = append(snapshots.list, s)
	}
	return s
}

// resume goes on from where an earlier reader of the file has stopped, and reports whether there was one.
func (x *Index) resume(ctx context.Context) (bool, error) {
	s, t := findSnapshot(x.snapshotKey()), x.packets
	if s == nil || Budget.SharedPackets == 0 {
		return false, nil
	} else if _, err := t.reach(ctx, 0); err != nil || !t.isStartOf(&s.infos) {
		return false, err
	}
	if s.sparse {
		file := x.input.Ranges()
		if file == nil {
			return false, nil
		} else if err := x.goSparse(ctx, &sparseRead{file: file, unchecked: s.unchecked}); err != nil {
			return false, err
		}
	}
	t.adopt(s.infos.Clone(), s.headers, s.complete)
	if s.listing.next > 0 {
		x.listing, t.displayState, x.FrameBytes = s.listing.clone(), s.display, s.frameBytes
		x.First.Store(s.first)
	}
	return true, nil
}
