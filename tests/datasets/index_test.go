package datasets

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// shardIndex is that of toShards.
const shardIndex = "shard-index.json"

func TestEachSeriesOfShardsHasItsIndex(t *testing.T) {
	j := newJob(t, 3, `nvjpegenc, tee: [[framesink: {location: "${output}/${row.split}/{shard}-v2.tar", sample: input}],
      [framesink: {location: "${output}/own/{name}-{shard}.tar", shard-size: 20kB}], [framesink: {location: "${output}/all-{shard}.tar"}]]`)
	rows := "path,name,split\nvideos/v00.mp4,cats/a,train\nvideos/v01.mp4,b,train\n"
	j.write("rows.csv", rows+"videos/v03.mp4,c,test\n")
	j.add("v03.mp4", "h264-532.mp4")
	j.run("@rows.csv").Expect(t, 0)
	j.read().CheckIndexes(t)
	indexes := j.read().Indexed(t)
	outcome.Same(t, []string{indexes["train/0-v2.tar"], indexes["test/0-v2.tar"], indexes["own/cats/a-1.tar"], indexes["all-0.tar"]},
		strings.Fields("train/index.json test/index.json own/index.json all-index.json"))

	j.write("rows.csv", rows)
	j.run("@rows.csv", "--prune").Expect(t, 0)
	j.read().CheckIndexes(t)
	if j.has("test")() {
		t.Error("the folder of the pruned split is still there")
	}
}

func TestTheIndexFollowsTasksRedosAndPruning(t *testing.T) {
	j := newJob(t, 8, toShards)
	j.runAll(split(3)...)
	j.read().CheckIndexes(t)
	j.runAll(split(2, "--set", "nvdecsrc.every=3")...)
	j.read().CheckIndexes(t)
	j.run("videos/v0[0-5].mp4", "--set", "nvdecsrc.every=3", "--prune").Expect(t, 0, "0 inputs done")
	j.read().CheckIndexes(t)
	const script = `import json, webdataset
for shard in json.load(open("out/shard-index.json"))["shardlist"]:
    assert shard["nsamples"] == sum(1 for _ in webdataset.WebDataset(["out/" + shard["url"]], shardshuffle=False))`
	fixtures.Run(t, fixtures.In(j.folder, fixtures.Command(t, nil, fixtures.Tool(t, "webdataset-python"), "-c", script))).Expect(t, 0)
}

func TestAKilledRedoLeavesNoWrongIndex(t *testing.T) {
	j, random := newJob(t, 8, strings.Replace(toShards, "120kB", "20kB", 1)), killTimes()
	whole := timed(func() { j.runAll(split(2)...) })
	for round := range 6 {
		j.killAll(random, whole*3/2, split(2, "--set", fmt.Sprint("nvdecsrc.every=", 2+round))...)
		j.read().Indexed(t)
	}
	j.runAll(split(2)...)
	j.read().CheckIndexes(t)
}

func TestAWatchingTaskHasItsIndexWhenIdle(t *testing.T) {
	j := newJob(t, 4, toShards)
	watching := j.start("--watch", "--shard", "0/2")
	watching.Await("the index", j.has(shardIndex))
	j.run("--shard", "1/2").Expect(t, 0)
	j.read().CheckIndexes(t)
	watching.Stop(syscall.SIGTERM)
}

func TestAnIndexThatIsTheUsersStays(t *testing.T) {
	j := newJob(t, 2, toShards)
	j.run().Expect(t, 0)
	ours := string(j.read()[shardIndex])
	for _, text := range []string{"", strings.Replace(ours, `"nsamples":`, `"nsamples":1`, 1), strings.Replace(ours, `"url"`, `"weight":2,"url"`, 1)} {
		j.write("out/"+shardIndex, text)
		j.run("--force").Expect(t, 0, shardIndex+": the file is not framepipe's")
		if now, there := j.read()[shardIndex]; !there || string(now) != text {
			t.Errorf("%q became %q", text, now)
		}
	}
	fixtures.Check(t, os.Remove(j.path("out", shardIndex)))
	j.run().Expect(t, 0, "2 already complete")
	outcome.Same(t, []string{string(j.read()[shardIndex])}, []string{ours})
}
