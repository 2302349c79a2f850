// Package install tests framepipe where it is installed, and beside other plugins.
package install

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func runIn(t *testing.T, folder string, env []string, program string, arguments ...string) fixtures.Result {
	t.Helper()
	return fixtures.Run(t, fixtures.In(folder, fixtures.Command(t, env, program, arguments...)))
}

func expectSampleFrames(t *testing.T, folder string) {
	t.Helper()
	if files := fixtures.Files(t, folder); len(files) != 60 {
		t.Fatalf("%s holds %v, want 60 frames", folder, files)
	}
	if size := fixtures.Picture(t, folder, "000059.jpg").Bounds().Size(); size.X != 640 || size.Y != 360 {
		t.Errorf("the last frame is %v", size)
	}
}

func TestFFmpegIsLoadedOnlyWhereItIsUsed(t *testing.T) {
	for _, name := range []string{"pipeline", "libgstframepipe.so"} {
		file := fixtures.Must(elf.Open(fixtures.Root("bin", name)))
		for _, symbol := range fixtures.Must(file.ImportedSymbols()) {
			if strings.HasPrefix(symbol.Library, "libav") || strings.HasPrefix(symbol.Library, "libsw") {
				t.Errorf("%s is linked to %s; list %s in internal/codec/libav/loader", name, symbol.Library, symbol.Name)
			}
		}
		fixtures.Check(t, file.Close())
	}
	broken := t.TempDir()
	fixtures.Write(t, nil, broken, fmt.Sprint("libavformat.so.", majorVersionOf(t, "libavformat")))
	env := []string{"LD_LIBRARY_PATH=" + broken}
	fixtures.Pipeline(t, env, "validate", fixtures.DecodeConfig).Expect(t, 0)
	fixtures.Pipeline(t, env, "doctor").Expect(t, 1, "FFmpeg cannot be loaded")
	fixtures.DecodeOnly(t, env).Expect(t, 1, "FFmpeg cannot be loaded", broken)
}

func majorVersionOf(t *testing.T, library string) string {
	major, _, _ := strings.Cut(runIn(t, ".", nil, "pkg-config", "--modversion", library).Output, ".")
	return major
}

func TestAnInstallationRunsOnItsOwnAndIsRemovedWhole(t *testing.T) {
	home, work := t.TempDir(), t.TempDir()
	prefix := home + "/my $tools (new)"
	foreign := []string{"share/framepipe/configs/mine.yaml", "share/man/man1/pipeline-of-another.1"}
	for _, file := range foreign {
		fixtures.Write(t, nil, prefix, file)
	}
	env := []string{"HOME=" + home, "PREFIX=~/my $tools (new)", "DESTDIR=", "PLUGINDIR=", "GST_REGISTRY=" + work + "/registry", "GST_PLUGIN_PATH=" + prefix + "/lib/gstreamer-1.0"}
	runIn(t, fixtures.Root(), env, "scripts/install").Expect(t, 0, "export GST_PLUGIN_PATH=")

	for file, phrase := range map[string]string{
		"man/man1/pipeline.1":                     "pipeline-run(1)",
		"man/man1/pipeline-run.1":                 "--shard",
		"bash-completion/completions/pipeline":    "__start_pipeline",
		"zsh/site-functions/_pipeline":            "#compdef pipeline",
		"fish/vendor_completions.d/pipeline.fish": "complete -c pipeline",
		"doc/framepipe/docs/config.md":            "pipelines:",
	} {
		if !strings.Contains(string(fixtures.Read(t, prefix, "share", file)), phrase) {
			t.Errorf("%s lacks %q", file, phrase)
		}
	}
	runIn(t, work, env, prefix+"/bin/pipeline", "run", prefix+"/share/framepipe/configs/decode.yaml").Expect(t, 0)
	expectSampleFrames(t, work+"/out/sample")
	runIn(t, work, env, "gst-inspect-1.0", "fpnvdecsrc").Expect(t, 0, prefix+"/lib/gstreamer-1.0/libgstframepipe.so")

	fixtures.Check(t, os.Rename(prefix, home+"/moved"))
	runIn(t, fixtures.Root(), append(env, "PREFIX=~/moved"), "scripts/install", "--remove").Expect(t, 0)
	if left := fixtures.AllFiles(t, home+"/moved"); !slices.Equal(left, foreign) {
		t.Errorf("these are left: %v", left)
	}
}

func TestEveryExampleStandsAlone(t *testing.T) {
	shipped, err := filepath.Glob(fixtures.Root("configs", "*.yaml"))
	if err != nil || len(shipped) == 0 {
		t.Fatal("no configs: ", err)
	}
	work, sample := t.TempDir(), fixtures.Root("samples", "sample.mp4")
	fixtures.PipelineIn(t, work, "run", "configs/decode.yaml", sample).Expect(t, 2, "'pipeline example decode > decode.yaml' writes")
	for _, path := range shipped {
		example := fixtures.Pipeline(t, nil, "example", strings.TrimSuffix(filepath.Base(path), ".yaml"))
		example.Expect(t, 0, "stages:")
		if strings.Contains(example.Output, "../samples") || strings.Contains(example.Output, "configs/") {
			t.Errorf("the example points into a checkout:\n%s", example.Output)
		}
		fixtures.Pipeline(t, fixtures.PluginEnv(), "validate", fixtures.Write(t, []byte(example.Output), work, filepath.Base(path))).Expect(t, 0)
	}
	fixtures.PipelineIn(t, work, "run", "decode.yaml", sample).Expect(t, 0)
	expectSampleFrames(t, work+"/out/sample")

	fixtures.Pipeline(t, nil, "example", "decod").Expect(t, 2, fmt.Sprintf("no example %q", "decod"), "decode, rawframes")
	fixtures.Pipeline(t, nil, "example").Expect(t, 2, "name one example: camera")
}
