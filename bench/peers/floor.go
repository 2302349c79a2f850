package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A gop is a key frame and the wanted frames that follow it.
type gop struct {
	video  *video
	key    int
	wanted []int
}

func (g gop) length() int { return g.wanted[len(g.wanted)-1] - g.key }

// wantedGOPs has the longest first, so that the cores end together.
func wantedGOPs(j job) (gops []gop) {
	for _, v := range j.videos {
		for i, frame := range j.wanted(v) {
			if i == 0 || v.keyBefore(frame) != gops[len(gops)-1].key {
				gops = append(gops, gop{video: v, key: v.keyBefore(frame)})
			}
			last := &gops[len(gops)-1]
			last.wanted = append(last.wanted, frame)
		}
	}
	slices.SortStableFunc(gops, func(a, b gop) int { return cmp.Compare(b.length(), a.length()) })
	return gops
}

// floorPlan tells bench/floor where to seek, so that its time has no indexing in it.
func floorPlan(j job, out string) *plan {
	work := "encode"
	if j.id == smallJob || j.rgb {
		work = "decode"
	}
	var text strings.Builder
	for _, g := range wantedGOPs(j) {
		if work == "encode" && !g.video.is8Bit420() {
			return &plan{cannot: "it encodes only 8-bit 4:2:0"}
		}
		fmt.Fprintf(&text, "%s\n%d %d", g.video.path, g.video.stamps[g.key], len(g.wanted))
		for _, frame := range g.wanted {
			fmt.Fprint(&text, " ", g.video.stamps[frame])
		}
		text.WriteByte('\n')
	}
	path := filepath.Join(out, "plan")
	return &plan{commands: []command{{"build/floor", work, path}}, files: map[string]string{path: text.String()}, delivery: asReport, pictureless: true}
}
