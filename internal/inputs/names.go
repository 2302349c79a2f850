package inputs

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
)

// Known is a name that has been given, and to what.
type Known struct {
	// Source and Key are as Recorded gives them.
	Name, Source, Key string
	// Labels is HashLabels of the row's LabelsJSON.
	Labels uint64
}

// Identity is as an Input's.
func (k Known) Identity() string { return cmp.Or(k.Key, k.Source) }

// Name gives each input a name of its own. One that has a name, as from a table's column,
// keeps it. The others get those that they are known by, and no newcomer gets a known or a reserved name.
// Of two Known with one name the first counts. known may be nil.
//
// Knowing some of the names that a list would get changes none of its names, so the tasks
// of an array agree whenever they start.
func Name(inputs []*Input, known iter.Seq[Known], reserved []string) {
	n := &namer{taken: make(map[string]struct{}, len(inputs)), repeats: map[string]int{}, pools: map[*Input]*pool{}}
	for _, in := range inputs {
		if in.Name != "" {
			n.take(in.Name)
		}
	}
	n.recall(inputs, known)
	for _, name := range reserved {
		n.take(name)
	}
	// Videos go first, so that a.mp4 is a and not its thumbnail a.jpg.
	for _, stills := range []bool{false, true} {
		for _, in := range inputs {
			if in.needsName() && (stills || !isStill(fileOf(in.key))) {
				in.Name = n.choose(in)
			}
		}
	}
}

// A video that is missing is named too, so that its failure can be recorded.
func (in *Input) needsName() bool {
	if in.Name != "" || in.Err == nil {
		return in.Name == ""
	}
	_, whole := in.plainNames()
	return (isVideo(whole) || isStill(whole)) && !hasWildcards(in.Location)
}

type namer struct {
	taken map[string]struct{}
	// repeats has, for a hashed name that was taken, the rank from which to look on.
	repeats map[string]int
	pools   map[*Input]*pool
}

// take reports whether the name was free.
func (n *namer) take(name string) bool {
	before := len(n.taken)
	n.taken[name] = struct{}{}
	return len(n.taken) > before
}

func (n *namer) choose(in *Input) string {
	c := candidatesOf(in)
	name, rank := n.firstFree(c)
	if p := n.pools[in]; p != nil {
		if recorded, due := p.next(rank); due {
			return recorded
		}
	}
	n.take(name)
	return name
}

func (n *namer) firstFree(c *candidates) (name string, rank int) {
	for rank = stemRank; ; rank++ {
		if rank == repeatRank {
			rank = cmp.Or(n.repeats[c.hashed()], rank)
		}
		name = c.at(rank)
		if _, taken := n.taken[name]; !taken && name != "" {
			break
		}
	}
	if rank >= repeatRank {
		n.repeats[c.hashed()] = rank
	}
	return name, rank
}

// candidates are the names that an input may get, by rank: a, a.mp4, a-HASH, a-HASH-2 and so on.
type candidates struct{ stem, whole, key, withHash string }

const (
	// foreignRank is that of a name which is no candidate, such as one from a name column.
	foreignRank = iota
	stemRank
	wholeRank
	hashRank
	repeatRank
)

func candidatesOf(in *Input) *candidates {
	stem, whole := in.plainNames()
	// The tasks of a job agree on a path within a list's folder, wherever each has copied that.
	return &candidates{stem: stem, whole: whole, key: cmp.Or(in.belowList(), in.key)}
}

// fileOf leaves out a URL's query.
func fileOf(key string) string {
	if address.IsURL(key) {
		key, _ = address.LastSegment(key)
	}
	return key
}

func (c *candidates) hashed() string {
	if c.withHash == "" {
		hash := sha256.Sum256([]byte(c.key))
		c.withHash = c.stem + "-" + hex.EncodeToString(hash[:6])
	}
	return c.withHash
}

func (c *candidates) at(rank int) string {
	switch rank {
	case stemRank:
		return c.stem
	case wholeRank:
		return c.whole
	case hashRank:
		return c.hashed()
	}
	return c.hashed() + "-" + strconv.Itoa(rank-hashRank+1)
}

var hashedEnd = regexp.MustCompile(`^-[0-9a-f]{12}(-\d+)?$`)

func (c *candidates) rankOf(name string) int {
	for rank := stemRank; rank <= hashRank; rank++ {
		if name == c.at(rank) {
			return rank
		}
	}
	if number, found := strings.CutPrefix(name, c.hashed()+"-"); found {
		if repeat, err := strconv.Atoi(number); err == nil && repeat >= 2 {
			return hashRank + repeat - 1
		}
	}
	// A name with the hash of a path that the source once had comes before any with that of its present one.
	if end, hasStem := strings.CutPrefix(name, c.stem); hasStem && hashedEnd.MatchString(end) {
		return wholeRank
	}
	return foreignRank
}
