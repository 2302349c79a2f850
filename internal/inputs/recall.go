package inputs

import (
	"cmp"
	"iter"
	"slices"
)

// record is a name that an earlier run gave to one of the current inputs' sources.
type record struct {
	name   string
	labels uint64
	// rank is the name's position among the source's candidates.
	rank int
}

// sources groups the unnamed inputs and the records by source.
type sources struct {
	// first maps a source's identity to the index of its first input. later and records use that index.
	first   map[string]int32
	later   map[int32][]*Input
	records [][]record
}

func sourcesOf(inputs []*Input) *sources {
	s := &sources{make(map[string]int32, len(inputs)), map[int32][]*Input{}, make([][]record, len(inputs))}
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
		if k.Name == "" || !n.taken.add(k.Name) {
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

// pool holds the records of rows that have the same source and labels, and so cannot be told apart.
type pool struct {
	// rows counts the rows that have no name yet.
	rows    int
	records []record
}

func (p *pool) hasRoom() bool { return p != nil && len(p.records) < p.rows }

// next is called for each row in turn. It hands out the next known name if that ranks before the
// row's first free name, or if there are only as many rows left as known names.
func (p *pool) next(freeRank int) (name string, due bool) {
	due = len(p.records) > 0 && (!p.hasRoom() || p.records[0].rank < freeRank)
	if due {
		name, p.records = p.records[0].name, p.records[1:]
	}
	p.rows--
	return name, due
}

// byRank sorts names in the order in which rows got them. The records may be in any order.
func byRank(a, b record) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
}

// match assigns one source's records to its rows, first by equal labels and then in order.
func (n *namer) match(rows []*Input, records []record) {
	byLabels, pools := make(map[uint64]*pool, len(rows)), make([]*pool, len(rows))
	for i, in := range rows {
		labels := HashLabels(in.Cells().LabelsJSON())
		if byLabels[labels] == nil {
			byLabels[labels] = &pool{}
		}
		pools[i] = byLabels[labels]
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
	assignInOrder(unmatched, pools)
	for i, p := range pools {
		if p.hasRoom() {
			n.pools[rows[i]] = p
		} else {
			rows[i].Name, _ = p.next(foreignRank)
		}
	}
}

// assignInOrder gives records to the rows in order. pools has each row's pool. A row is skipped
// if its pool already has an earlier name for it, as when another task has redone it.
func assignInOrder(records []record, pools []*pool) {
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
