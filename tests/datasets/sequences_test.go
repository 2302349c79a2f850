package datasets

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// made is what an input's output at one location was made from.
type made struct {
	video string
	every int
}

// model is what a user would expect of an output folder.
type model struct {
	*job
	random *rand.Rand
	// place is the folder that the videos are in.
	place string
	// videos has the fixture behind each name, and output what is at each location under each name.
	videos map[string]string
	output map[[2]string]made
}

var (
	modelFrames = map[string]int{"h264-530.mp4": 5, "h264-532.mp4": 5, "h264-edit-list.mp4": 39}
	modelNames  = []string{"a", "b", "c", "d"}
	modelSinks  = map[string]string{"A": in("A"), "B": in("B"), "S": strings.NewReplacer("shard-{", "S/{", "120kB", "20kB").Replace(toShards)}
)

func (m *model) pick(from []string) (some []string) {
	for len(some) == 0 {
		some = slices.DeleteFunc(slices.Clone(from), func(string) bool { return m.random.IntN(5) < 2 })
	}
	return some
}

func (m *model) put(name string) {
	m.videos[name] = slices.Sorted(maps.Keys(modelFrames))[m.random.IntN(len(modelFrames))]
	m.add(m.place+"/"+name+".mp4", m.videos[name])
}

// step changes the videos or not, and then gives one command.
func (m *model) step() {
	t, chance := m.t, func(oneIn int) bool { return m.random.IntN(oneIn) == 0 }
	if chance(4) {
		m.put(modelNames[m.random.IntN(len(modelNames))])
	}
	locations, listed, every := m.pick([]string{"A", "B", "S"}), m.pick(modelNames), 2+m.random.IntN(2)*5
	var branches, arguments []string
	for _, location := range locations {
		branches = append(branches, "["+modelSinks[location]+"]")
	}
	m.configure(fmt.Sprintf("nvdecsrc: {every: %d}, colorconv: {width: 32}, tee: [%s, [fakesink]]", every, strings.Join(branches, ", ")))
	// A table keeps the names from depending on the order of the commands.
	table := "path,name\n"
	for _, name := range listed {
		table += "videos/" + m.place + "/" + name + ".mp4," + name + "\n"
	}
	m.write("t.csv", table)
	force, prune, broken := chance(4), chance(6), chance(5)
	for flag, given := range map[string]bool{"--force": force, "--prune": prune, "--set=colorconv.crop=0,0,999,999": broken} {
		if given {
			arguments = append(arguments, flag)
		}
	}
	tasks := [][]string{append(arguments, "@t.csv")}
	if chance(3) {
		tasks = split(2+m.random.IntN(2), tasks[0]...)
	}
	t.Log(locations, listed, every, tasks, m.videos)
	var said string
	for _, task := range tasks {
		if chance(3) {
			killed := m.start(task...)
			time.Sleep(time.Duration(m.random.Int64N(int64(400 * time.Millisecond))))
			killed.Stop(syscall.SIGKILL)
		}
		said += m.run(task...).Output
	}
	for _, name := range listed {
		another := slices.ContainsFunc(locations, func(location string) bool {
			old, exists := m.output[[2]string{location, name}]
			return exists && old.video != m.videos[name]
		})
		refused := strings.Contains(said, `"`+name+`" was made from another video`)
		if another && !force && !refused || force && refused {
			t.Fatalf("%s: refused is %v:\n%s", name, refused, said)
		}
		for _, location := range locations {
			if !refused && !broken {
				m.output[[2]string{location, name}] = made{m.videos[name], every}
			}
		}
	}
	m.compare(said, func(place [2]string) bool {
		return prune && slices.Contains(locations, place[0]) && !slices.Contains(listed, place[1])
	})
}

// compare allows the output at the places that mayGo picks to be gone, as a whole.
func (m *model) compare(said string, mayGo func(place [2]string) bool) {
	m.checkRecords("S/001.tar", "A/a/notes.txt")
	got := map[[2]string][]int{}
	for _, f := range m.read().Manifest(m.t) {
		place := [2]string{f.Path[:1], f.Name}
		got[place] = append(got[place], f.Frame)
	}
	maps.DeleteFunc(m.output, func(place [2]string, _ made) bool { return mayGo(place) && got[place] == nil })
	want := map[[2]string][]int{}
	for place, from := range m.output {
		for frame := 0; frame < modelFrames[from.video]; frame += from.every {
			want[place] = append(want[place], frame)
		}
		slices.Sort(got[place])
	}
	if !maps.EqualFunc(got, want, slices.Equal) || m.t.Failed() {
		m.t.Fatalf("got %v\nwant %v\n%s", got, want, said)
	}
}

func TestRandomCommandsLoseAndDoubleNothing(t *testing.T) {
	m := &model{job: newJob(t, 0, ""), random: killTimes(), place: "0", videos: map[string]string{}, output: map[[2]string]made{}}
	mine := []string{"out/S/001.tar", "out/A/a/notes.txt"}
	for _, file := range mine {
		m.write(file, "the user's own")
	}
	before := m.frames()
	for _, name := range modelNames {
		m.put(name)
	}
	steps, _ := strconv.Atoi(cmp.Or(os.Getenv("STEPS"), "25"))
	for step := range steps {
		if m.random.IntN(5) == 0 {
			fixtures.Check(t, os.Rename(m.path("videos", m.place), m.path("videos", fmt.Sprint(step+1))))
			m.place = fmt.Sprint(step + 1)
		}
		m.step()
	}
	keeps(t, m.frames(), before)
}
