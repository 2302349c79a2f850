package inputs

import (
	"cmp"
	"iter"
	"slices"
)

// record is a known name of a source that is listed.
type record struct {
	name   string
	labels uint64
	// rank is the name's among the source's candidates.
	rank int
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
		identity := in.Identity()
		if first, repeated := s.first[identity]; repeated {
			s.later[first] = append(s.later[first], in)
		} else {
			s.first[identity] = int32(i)
		}
	}
	return s
}

// recall reserves the known names, and hands them to the inputs that had them.
func (n *namer) recall(inputs []*Input, known iter.Seq[Known]) {
	if known == nil {
		return
	}
	var s *sources
	for k := range known {
		if k.Name == "" || !n.take(k.Name) {
			continue
		} else if s == nil {
			s = sourcesOf(inputs)
		}
		if first, listed := s.first[k.Identity()]; listed {
			s.records[first] = append(s.records[first], record{name: k.Name, labels: k.Labels})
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

// pool is the records of some rows that cannot be told apart.
type pool struct {
	// rows counts those that have no name yet.
	rows    int
	records []record
}

func (p *pool) hasRoom() bool { return p != nil && len(p.records) < p.rows }

// next is asked for each row in turn. A known name is due when the row would have come to
// it before its first free one, or when only as many rows are left as names.
func (p *pool) next(freeRank int) (name string, due bool) {
	if due = len(p.records) > 0 && (!p.hasRoom() || p.records[0].rank < freeRank); due {
		name, p.records = p.records[0].name, p.records[1:]
	}
	p.rows--
	return name, due
}

// byRank follows the order of the rows that were named, which that of the records need not.
func byRank(a, b record) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
}

// match shares out one source's records among its rows: by their labels, and the rest in order.
func (n *namer) match(rows []*Input, records []record) {
	byLabels, pools := make(map[uint64]*pool, len(rows)), make([]*pool, len(rows))
	for i, in := range rows {
		labels := HashLabels(in.Row.LabelsJSON())
		if pools[i] = byLabels[labels]; pools[i] == nil {
			pools[i] = &pool{}
			byLabels[labels] = pools[i]
		}
		pools[i].rows++
	}
	c := candidatesOf(rows[0])
	for i := range records {
		records[i].rank = c.rankOf(records[i].name)
	}
	slices.SortFunc(records, byRank)
	var unmatched []record
	for _, r := range records {
		if p := byLabels[r.labels]; p.hasRoom() {
			p.records = append(p.records, r)
		} else {
			unmatched = append(unmatched, r)
		}
	}
	shareOut(unmatched, pools)
	for i, p := range pools {
		if p.hasRoom() {
			n.pools[rows[i]] = p
		} else {
			rows[i].Name, _ = p.next(foreignRank)
		}
	}
}

// shareOut gives records to the rows in order, and takes the pool of each row. A row is
// passed over if its pool has an earlier name for it, as when another task has redone it.
func shareOut(records []record, pools []*pool) {
	given, passed := map[*pool][]record{}, map[*pool]int{}
	for _, p := range pools {
		switch {
		case len(records) == 0:
		case passed[p] < len(p.records) && byRank(p.records[passed[p]], records[0]) < 0:
			passed[p]++
		case len(p.records)+len(given[p]) < p.rows:
			given[p], records = append(given[p], records[0]), records[1:]
		}
	}
	for p, more := range given {
		p.records = append(p.records, more...)
		slices.SortFunc(p.records, byRank)
	}
}
