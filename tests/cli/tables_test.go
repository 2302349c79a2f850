package cli

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// tableBesideTheSample returns the argument for a table, whose folder has the sample as a.mp4: 2 s at 30 frames a second.
func tableBesideTheSample(t *testing.T, file, text string) string {
	folder := t.TempDir()
	fixtures.Write(t, fixtures.Read(t, fixtures.Root("samples", "sample.mp4")), folder, "a.mp4")
	return "@" + fixtures.Write(t, []byte(text), folder, file)
}

func TestEachLabelGetsOnlyItsPartOfTheVideo(t *testing.T) {
	for file, text := range map[string]string{
		"clips.csv":   "path,start,end,label\na.mp4,0,0.1,juggling\na.mp4,1.9,,dropping\n",
		"clips.jsonl": `{"path": "a.mp4", "end": 0.1, "label": "juggling"}` + "\n" + `{"path": "a.mp4", "start": 1.9, "end": null, "label": "dropping"}`,
	} {
		output := t.TempDir()
		fixtures.Pipeline(t, nil, "run", fixtures.Root("configs", "webdataset.yaml"), tableBesideTheSample(t, file, text), "-o", output).Expect(t, 0)
		frames := map[string][]int{}
		for _, frame := range outcome.Read(t, output).Manifest(t) {
			label := string(frame.Labels["label"])
			frames[label] = append(frames[label], frame.Frame)
		}
		if got := fmt.Sprint(frames); got != `map["dropping":[57 58 59] "juggling":[0 1 2]]` {
			t.Errorf("%s gives %s", file, got)
		}
	}
}

func TestARowThatIsCutOffOrHasNoTimeFailsAlone(t *testing.T) {
	table := tableBesideTheSample(t, "t.csv", "id,path,start,end,note\n1,a.mp4,0,0.1\n2,a.mp4,1\n3\n4\n5,a.mp4,2024-05-01,,\n")
	fixtures.DecodeOnly(t, nil, table).Expect(t, 1, "1 input done, 4 failed: 3 frames", `t.csv:3: the column "end" bounds the row: the row is cut off`,
		`t.csv:4: the row is cut off before the column "path"`, "t.csv:5: the row is cut off", `t.csv:6: the column "start" bounds the row`)
	fixtures.DecodeOnly(t, nil, table, "--set", "nvdecsrc.start=", "--set", "nvdecsrc.end=", "--set", "nvdecsrc.count=1").Expect(t, 1, "3 inputs done, 2 failed")

	table = tableBesideTheSample(t, "t.csv", "path,caption\na.mp4,\na.mp4\n")
	fixtures.DecodeOnly(t, nil, table, "--set", "nvdecsrc.count=1",
		"--set", "framesink.location=${output}/{shard}.tar", "--set", "framesink.sidecars=txt=caption").Expect(t, 1, "1 input done, 1 failed", `t.csv:3: the row is cut off before the column "caption"`)
}

func TestATableThatIsNamedAsAListIsToldSo(t *testing.T) {
	table := tableBesideTheSample(t, "clips.txt", "path,label\na.mp4,juggling\n")
	fixtures.DecodeOnly(t, nil, table, filepath.Join("~", "a.mp4")).Expect(t, 1, "3 failed", "clips.txt looks like a table", "only a shell expands ~")
}
