// Package endurance runs bin/pipeline on corrupted videos, and for a long time. Each test
// has a quick form, and a long one that docs/dev/endurance.md describes.
//
// FRAMEPIPE_TEST_BACKEND is cpu (the default) or gpu, which here allows fallbacks.
package endurance

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

var backend = cmp.Or(os.Getenv("FRAMEPIPE_TEST_BACKEND"), "cpu")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func numberIn(t testing.TB, variable string, otherwise int) int {
	t.Helper()
	number, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(otherwise)))
	check(t, err)
	return number
}

// keep saves a file in the folder that REPORTS names, if it names one.
func keep(t testing.TB, name string, data []byte) {
	if folder := os.Getenv("REPORTS"); folder != "" {
		t.Log("wrote", fixtures.Write(t, data, folder, name))
	}
}

func keepTable(t testing.TB, name string, lines []string) {
	keep(t, name+"-"+backend+".tsv", []byte(strings.Join(lines, "\n")+"\n"))
}
