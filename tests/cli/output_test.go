package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

const outputUnused = "sets ${output}, which the config does not use"

func configWritingTo(location string) []byte {
	return fmt.Appendf(nil, "vars: {output: out}\npipelines: {p: {inputs: [%q], stages: [nvdecsrc, nvjpegenc, framesink: {location: %q}]}}\n",
		fixtures.Path("h264-530.mp4"), location)
}

func TestAnOutputFolderThatTheConfigWouldIgnoreIsRefused(t *testing.T) {
	folder := t.TempDir()
	config := fixtures.Write(t, configWritingTo(folder+"/fixed/{frame}.jpg"), t.TempDir(), "c.yaml")
	output := filepath.Join(folder, "asked")
	for _, command := range []string{"run", "bench", "validate", "graph"} {
		fixtures.Pipeline(t, nil, command, config, "-o", output).Expect(t, 2, outputUnused, "leave out -o")
	}
	if files := fixtures.AllFiles(t, folder); files != nil {
		t.Errorf("wrote %v", files)
	}
	for _, want := range []string{"1 input done", "1 already complete"} {
		fixtures.Pipeline(t, nil, "run", config, "-o", output, "--set", "framesink.location=${output}/{frame}.jpg").Expect(t, 0, want)
	}
	fixtures.DecodeOnly(t, nil, "--set", "nvdecsrc.count=1", "--set", "framesink.location=-").Expect(t, 0, "1 input done")
}

func TestAnEditThatWouldIgnoreTheOutputFolderIsRefused(t *testing.T) {
	folder := t.TempDir()
	config := fixtures.Write(t, configWritingTo("${output}/{frame}.jpg"), t.TempDir(), "c.yaml")
	run := fixtures.Start(t, fixtures.PipelineCommand(t, nil, "run", config, "--watch", "-o", filepath.Join(folder, "asked")))
	run.Await("the input is recorded", func() bool {
		records, _ := os.ReadFile(filepath.Join(folder, "asked", "inputs.jsonl"))
		return len(records) > 0
	})
	fixtures.Write(t, configWritingTo(folder+"/fixed/{frame}.jpg"), config)
	run.AwaitLog(outputUnused)
	run.Stop(syscall.SIGTERM)
	if files := fixtures.Files(t, folder); len(files) != 5 || files[4] != "asked/4.jpg" {
		t.Errorf("the folder has %v", files)
	}
}
