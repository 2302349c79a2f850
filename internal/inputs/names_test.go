package inputs

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func knownOf(inputs []*Input) (known []Known) {
	for _, in := range inputs {
		source, key := in.Recorded()
		known = append(known, Known{in.Name, source, key, HashLabels(in.Row.LabelsJSON())})
	}
	return known
}

func nameTable(t *testing.T, rows string, known []Known) []*Input {
	write(t, "t.csv", "path,label,name\n"+strings.Join(strings.Fields(rows), "\n"))
	inputs := find(t, Options{}, "@t.csv").Inputs
	Name(inputs, slices.Values(known), nil)
	return inputs
}

func TestNamesLastThroughEditsOfATable(t *testing.T) {
	inFolder(t, "")
	const hashed = "a-567df7717ece"
	first := nameTable(t, "/x/a.mp4,cat /x/a.mp4,dog /x/a.mp4,fox /x/a.mp4,fox /y/b.mp4,cat,own", nil)
	if got := namesOf(first); got != "a a.mp4 "+hashed+" "+hashed+"-2 own" {
		t.Fatal(got)
	}
	known := knownOf(first)
	slices.Reverse(known)
	for rows, want := range map[string]string{
		"/x/a.mp4,fox /x/a.mp4,dog /x/a.mp4,cat":              "# a.mp4 a",
		"/x/a.mp4,dog":                                        "a.mp4",
		"/x/a.mp4,1 /x/a.mp4,dog /x/a.mp4,2":                  "a a.mp4 #",
		"/x/a.mp4,1 /x/a.mp4,2 /x/a.mp4 /x/a.mp4 /x/a.mp4,5":  "a a.mp4 # #-2 #-3",
		"/z/own.mp4 /y/b.mp4,cat":                             "own.mp4 own",
		"/y/b.mp4,cat /z/c.mp4,,own":                          "b own",
		"/x/a.mp4,cat,renamed /x/a.mp4,dog /z/a.avi /y/b.mp4": "renamed a.mp4 a.avi own",
	} {
		if got, want := namesOf(nameTable(t, rows, known)), strings.ReplaceAll(want, "#", hashed); got != want {
			t.Errorf("%s gives %s, want %s", rows, got, want)
		}
	}
}

func TestVideosAreNamedBeforeStillsAndNoneTakesAReservedName(t *testing.T) {
	inFolder(t, "x/a.jpg x/a.mp4 x/b.png x/door.mp4")
	inputs := find(t, Options{}, "x").Inputs
	Name(inputs, nil, []string{"door"})
	if got, want := namesOf(inputs), "a.jpg a b door.mp4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// The tasks of an array start at different times, and so each knows another part of the names.
func TestKnowingSomeOfItsOwnNamesChangesNoName(t *testing.T) {
	inFolder(t, "x/a.mp4 x/a.mkv x/a.mp4.mp4 x/y/a.mp4 x/y/b.mp4")
	random := rand.New(rand.NewPCG(5, 1))
	pick := func(words string) string {
		all := strings.Split(words, " ")
		return all[random.IntN(len(all))]
	}
	draw := func() []string {
		table, names := "path,label,name\n", []string{"a", "a.mp4", "y/a", "b", "own"}
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		plain := random.IntN(3) == 0
		for range 1 + random.IntN(12) {
			name := ""
			if random.IntN(8) == 0 && len(names) > 0 {
				name, names = names[0], names[1:]
			}
			table += pick("x/a.mp4 x/a.mkv x/a.mp4.mp4 x/y/a.mp4 x/y/b.mp4 http://h/a.mp4?id=1 http://h/a.mp4?id=2") + "," + pick("cat cat dog") + "," + name + "\n"
		}
		if plain {
			table = strings.NewReplacer(",label", "", ",cat", "", ",dog", "").Replace(table)
		}
		write(t, "t.csv", table)
		return strings.Split(pick("@t.csv @t.csv,x x,@t.csv x/y,@t.csv,x x/y/a.mp4,x"), ",")
	}
	run := func(specs []string, known []Known) []*Input {
		inputs := find(t, Options{}, specs...).Inputs
		Name(inputs, slices.Values(known), nil)
		return inputs
	}
	for round := range 600 {
		specs := draw()
		earlier := knownOf(run(specs, nil))
		if round%2 == 0 {
			earlier = nil
		} else {
			specs = draw()
		}
		inputs := run(specs, earlier)
		want, own := namesOf(inputs), knownOf(inputs)
		if names := strings.Fields(want); len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(inputs) {
			t.Fatalf("round %d: not unique: %s", round, want)
		}
		for range 4 {
			known := slices.DeleteFunc(slices.Clone(own), func(Known) bool { return random.IntN(2) == 0 })
			for _, old := range earlier { // a redone input replaces its line
				if !slices.ContainsFunc(known, func(k Known) bool { return k.Name == old.Name }) {
					known = append(known, old)
				}
			}
			random.Shuffle(len(known), func(i, j int) { known[i], known[j] = known[j], known[i] })
			if got := namesOf(run(specs, known)); got != want {
				t.Fatalf("round %d: %v\nearlier %v\nown %v\nknown %v\n got %s\nwant %s", round, specs, earlier, own, known, got, want)
			}
		}
	}
}

func TestShardsAreFixedAndEven(t *testing.T) {
	// The SHA-256 of "abc" starts with ba7816bf8f01cfea.
	if got := ShardOf("abc", 1000); got != 0xba7816bf8f01cfea%1000 {
		t.Error(got)
	}
	var sizes [8]int
	for i := range 8000 {
		sizes[ShardOf(fmt.Sprintf("clip%05d", i), len(sizes))]++
	}
	if slices.Min(sizes[:]) < 900 || slices.Max(sizes[:]) > 1100 {
		t.Error(sizes)
	}
}
