package inputs

import (
	"cmp"
	"iter"
	"slices"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/store"
)

// record is a known name of a source that is listed.
type record struct {
	name   string
	labels uint64
}

// sources gathers the inputs that need a name, and the records, by source.
type sources struct {
	inputs []*Input
	// first finds a source's first input, by whose index the other two go.
	first   map[string]int32
	later   map[int32][]*Input
	records [][]record
}

func sourcesOf(inputs []*Input) *sources {
	s := &sources{inputs, make(map[string]int32, len(inputs)), map[int32][]*Input{}, make([][]record, len(inputs))}
	for i, in := range inputs {
		if !in.needsName() {
			continue
		}
		identity := in.identity()
		if first, repeated := s.first[identity]; repeated {
			s.later[first] = append(s.later[first], in)
		} else {
			s.first[identity] = int32(i)
		}
	}
	return s
}

// recall reserves the known names, and hands them to the inputs that had them.
func (n *namer) recall(inputs []*Input, known iter.Seq[Known], cameras []store.NamedCamera) {
	byCamera := n.recallCameras(inputs, cameras)
	var s *sources
	reserve := func(identity string, r record) {
		if !n.take(r.name) {
			return
		} else if s == nil {
			s = sourcesOf(inputs)
		}
		if first, listed := s.first[identity]; listed {
			s.records[first] = append(s.records[first], r)
		}
	}
	if known != nil {
		for k := range known {
			if k.Name != "" {
				reserve(cmp.Or(k.Key, k.Source), record{k.Name, k.Labels})
			}
		}
	}
	for _, camera := range cameras {
		if rows := byCamera[camera.Key]; rows != nil {
			reserve(rows[0].identity(), record{name: camera.Name})
		} else {
			n.take(camera.Name)
		}
	}
	if s == nil {
		return
	}
	for i, records := range s.records {
		if later := s.later[int32(i)]; len(records) == 1 && later == nil {
			inputs[i].Name = records[0].name
		} else if records != nil {
			n.match(append([]*Input{inputs[i]}, later...), records)
		}
	}
}

// recallCameras names the cameras that are listed once, and returns all URLs by their camera keys.
func (n *namer) recallCameras(inputs []*Input, cameras []store.NamedCamera) map[string][]*Input {
	if len(cameras) == 0 {
		return nil
	}
	byCamera := map[string][]*Input{}
	for _, in := range inputs {
		if in.needsName() && address.IsURL(in.Location) {
			key := store.CameraKey(address.WithoutLogin(in.Location))
			byCamera[key] = append(byCamera[key], in)
		}
	}
	for _, camera := range cameras {
		if rows := byCamera[camera.Key]; len(rows) == 1 && rows[0].Row == nil && rows[0].Name == "" && n.take(camera.Name) {
			rows[0].Name = camera.Name
		}
	}
	return byCamera
}

// pool is the known names of some rows that cannot be told apart.
type pool struct {
	candidates *candidates
	// rows counts those that have no name yet.
	rows  int
	names []string
	// other has the same labels and other candidates, as a scan's input beside a table's has.
	other *pool
}

func (p *pool) hasRoom() bool { return len(p.names) < p.rows }

// next is asked for each row in turn. A known name is due when the row would have come to
// it before its first free one, or when only as many rows are left as names.
func (p *pool) next(c *candidates, freeRank int) (name string, due bool) {
	if due = len(p.names) > 0 && (!p.hasRoom() || c.rankOf(p.names[0]) < freeRank); due {
		name, p.names = p.names[0], p.names[1:]
	}
	p.rows--
	return name, due
}

// match shares out one source's records among its rows: by their labels, and the rest in order.
func (n *namer) match(rows []*Input, records []record) {
	byLabels := make(map[uint64]*pool, len(rows))
	var pools []*pool
	for _, in := range rows {
		labels, c := HashLabels(in.Row.LabelsJSON()), candidatesOf(in)
		p := byLabels[labels]
		for p != nil && p.candidates.whole != c.whole {
			p = p.other
		}
		if p == nil {
			p = &pool{candidates: c, other: byLabels[labels]}
			byLabels[labels], pools = p, append(pools, p)
		}
		p.rows++
		n.pools[in] = p
	}

	// Ranks follow the order of the rows, which that of the records need not.
	slices.SortStableFunc(records, func(a, b record) int { return pools[0].candidates.compare(a.name, b.name) })
	var unmatched []string
	for _, r := range records {
		if p := byLabels[r.labels].withRoomFor(r.name); p != nil {
			p.names = append(p.names, r.name)
		} else {
			unmatched = append(unmatched, r.name)
		}
	}
	for _, in := range rows {
		if p := n.pools[in]; len(unmatched) > 0 && p.hasRoom() {
			p.names, unmatched = append(p.names, unmatched[0]), unmatched[1:]
		}
	}
	for _, p := range pools {
		slices.SortStableFunc(p.names, p.candidates.compare)
	}
}

// withRoomFor prefers, of the pools with the same labels, one that has the name as a candidate.
func (p *pool) withRoomFor(name string) (found *pool) {
	for ; p != nil; p = p.other {
		if p.hasRoom() && (found == nil || p.candidates.rankOf(name) != foreignRank) {
			found = p
		}
	}
	return found
}

func (c *candidates) compare(a, b string) int { return cmp.Compare(c.rankOf(a), c.rankOf(b)) }
