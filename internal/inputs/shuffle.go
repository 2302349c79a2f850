package inputs

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// Shuffle sorts named inputs by a hash of the seed and the name. Any two of them are therefore in the same
// order whichever others are there, as when some are complete or belong to another task.
func Shuffle(inputs []*Input, seed uint64) {
	type ranked struct {
		rank uint64
		in   *Input
	}
	all, text := make([]ranked, len(inputs)), binary.BigEndian.AppendUint64(make([]byte, 0, 256), seed)
	for i, in := range inputs {
		all[i] = ranked{hash64(append(text, in.Name...)), in}
	}
	slices.SortFunc(all, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	for i := range all {
		inputs[i] = all[i].in
	}
}
