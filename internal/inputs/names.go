package inputs

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"iter"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
)

// Known is a name that an earlier run gave to a source.
type Known struct {
	// Source and Key are as Recorded gives them.
	Name, Source, Key string
	// Labels is HashLabels of the row's LabelsJSON.
	Labels uint64
}

// Identity matches the Identity of the Input that got the name.
func (k Known) Identity() string { return cmp.Or(k.Key, k.Source) }

// Name gives each input a unique name. An input that already has one, as from a table's column,
// keeps it. A known source gets its earlier name, and no new source gets a known or a reserved name.
// If two Known have the same name, the first counts. known may be nil.
//
// A list gets the same names however many of them are already known, so the tasks of an array
// job agree no matter when each starts.
func Name(inputs []*Input, known iter.Seq[Known], reserved []string) {
	n := &namer{taken: make(stringSet, len(inputs)), repeats: map[string]int{}, pools: map[*Input]*pool{}}
	for _, in := range inputs {
		if in.Name != "" {
			n.taken.add(in.Name)
		}
	}
	n.recall(inputs, known)
	for _, name := range reserved {
		n.taken.add(name)
	}
	// Videos go first, so that a.mp4 is a and not its thumbnail a.jpg.
	for _, stills := range []bool{false, true} {
		for _, in := range inputs {
			if in.needsName() && (stills || !isStill(FileName(in.key))) {
				in.Name = n.choose(in)
			}
		}
	}
}

// needsName also holds for a missing video, so that its failure can be recorded.
func (in *Input) needsName() bool {
	if in.Name != "" || in.Err == nil {
		return in.Name == ""
	}
	_, whole := in.plainNames()
	return (isVideo(whole) || isStill(whole)) && !hasWildcards(in.Location)
}

type namer struct {
	taken stringSet
	// repeats maps a hashed name that is taken to the rank at which to resume the search.
	repeats map[string]int
	pools   map[*Input]*pool
}

func (n *namer) choose(in *Input) string {
	c := candidatesOf(in)
	name, rank := n.firstFree(c)
	if p := n.pools[in]; p != nil {
		if recorded, due := p.next(rank); due {
			return recorded
		}
	}
	n.taken.add(name)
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
	// foreignRank is the rank of a name that is not a candidate, such as one from a name column.
	foreignRank = iota
	stemRank
	wholeRank
	hashRank
	repeatRank
)

func candidatesOf(in *Input) *candidates {
	stem, whole := in.plainNames()
	// A path relative to the list is the same for every task of a job, wherever each has copied the folder.
	return &candidates{stem: stem, whole: whole, key: cmp.Or(in.belowList(), in.key)}
}

// FileName returns the last segment of a path or a URL, without a URL's query.
func FileName(location string) string {
	if !address.IsURL(location) {
		return path.Base(location)
	}
	segment, _ := address.LastSegment(location)
	return segment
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
	// A name with the hash of the source's former path ranks before those with the hash of its current path.
	if end, hasStem := strings.CutPrefix(name, c.stem); hasStem && hashedEnd.MatchString(end) {
		return wholeRank
	}
	return foreignRank
}

// ShardOf returns which of count shards has a name: the first eight bytes of its SHA-256,
// big-endian, modulo count. Users rely on it, so it never changes.
func ShardOf(name string, count int) int { return int(hash64([]byte(name)) % uint64(count)) }

// HashLabels hashes a Row's LabelsJSON, or returns 0 if there are no labels. It first normalizes
// spaces and HTML escapes, so that labels read back from the records have the same hash.
func HashLabels(labels json.RawMessage) uint64 {
	if len(labels) == 0 {
		return 0
	}
	plain, _ := json.Marshal(labels)
	return hash64(plain)
}

func hash64(data []byte) uint64 {
	hash := sha256.Sum256(data)
	return binary.BigEndian.Uint64(hash[:])
}
