//go:build cuda

package doubles

import (
	"debug/elf"
	"os"
	"regexp"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// functions are all that the doubles export of NVIDIA's. framepipe can call no other on them.
var functions = sync.OnceValue(func() (names []string) {
	ofNVIDIA := regexp.MustCompile(`^(cu[A-Z]|cuvid|nvjpeg)`)
	for _, name := range []string{"libcuda.so.1", "libnvcuvid.so.1", "libnvjpeg.so.13"} {
		library, err := elf.Open(fixtures.Root("build", "doubles", name))
		if err != nil {
			panic(err)
		}
		symbols, _ := library.DynamicSymbols()
		for _, symbol := range symbols {
			if symbol.Section != elf.SHN_UNDEF && ofNVIDIA.MatchString(symbol.Name) {
				names = append(names, symbol.Name)
			}
		}
		_ = library.Close()
	}
	slices.Sort(names)
	return names
})

// calls counts those of each function.
type calls map[string]int

// callsAtStart are those that open the GPU and test each stage on it.
var callsAtStart calls

func callsSoFar() calls { return callsSince(nil) }

func callsSince(before calls) calls {
	made := calls{}
	for _, function := range functions() {
		if count := Count(function) - before[function]; count > 0 {
			made[function] = count
		}
	}
	return made
}

// longForm is set by 'make gpu-failures'.
var longForm = os.Getenv("GPU_FAILURES") == "all"

// spread returns up to most of the numbers from 1 to count: the first half in a row, and the rest in even steps to the last.
func spread(count, most int) (numbers []int) {
	for n := 1; n <= min(count, most); n++ {
		if half := most / 2; count > most && n > half {
			numbers = append(numbers, half+(count-half)*(n-half)/(most-half))
		} else {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
