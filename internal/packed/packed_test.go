package packed

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

type element struct {
	constant, rising, falling, noisy, extreme int64
	flag                                      bool
	small                                     uint16
}

func draw(random *rand.Rand, i int) element {
	extremes := []int64{math.MinInt64, math.MaxInt64, 0, -1}
	return element{
		constant: -7, rising: int64(i) << 40, falling: random.Int64N(5) - 1000*int64(i), noisy: int64(random.Uint64() >> (i / blockLength * 5 % 64)),
		extreme: extremes[random.IntN(len(extremes))], flag: i%50 == 0, small: uint16(random.Uint32()),
	}
}

func TestAListAndItsClonesActAsSlices(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lists, plain := []*List[element]{{}}, [][]element{nil}
	for step := range 60_000 {
		n := random.IntN(len(lists))
		switch length := len(plain[n]); {
		case step%10_000 == 1:
			lists, plain = append(lists, new(lists[n].Clone())), append(plain, slices.Clone(plain[n]))
		case length > 0 && random.IntN(40) == 0:
			i := random.IntN(length)
			plain[n][i] = draw(random, step)
			lists[n].Set(i, plain[n][i])
		default:
			plain[n] = append(plain[n], draw(random, length))
			lists[n].Append(plain[n][length])
		}
	}
	for n, list := range lists {
		var got []element
		for _, e := range list.All() {
			got = append(got, e)
		}
		if list.Len() != len(plain[n]) || !slices.Equal(got, plain[n]) {
			t.Errorf("list %d differs from its slice", n)
		}
	}
}

func TestOnlyWhatVariesTakesRoom(t *testing.T) {
	var list List[element]
	for i := range int64(blockLength) {
		list.Append(element{constant: math.MinInt64, rising: i << 40, falling: i%3 - 1000*i, noisy: i * i % 1000 << 32})
	}
	if size := list.Clone().blocks[0].table.rowSize; size != 3 {
		t.Errorf("an element takes %d bytes", size)
	}
}
