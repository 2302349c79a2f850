// Package golden compares the output of bin/pipeline with recorded hashes. See testdata/README.md.
package golden

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"image/jpeg"
	"image/png"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/outcome"
)

var (
	program = flag.String("program", "../../bin/pipeline", "the program to run")
	keep    = flag.String("keep", "", "leave each case's output under this folder")
	update  = flag.Bool("update", false, "record the hashes in place of checking them")
)

const hashFile = "testdata/hashes.json"

// recording is the contents of hashFile.
type recording struct {
	// Libraries are those that gave the Exact hashes.
	Libraries string            `json:"libraries"`
	Cases     map[string]hashes `json:"cases"`
}

// hashes describe the output of one case.
type hashes struct {
	// Frames and Records leave out what depends on a library's version.
	Frames  string `json:"frames"`
	Records string `json:"records"`
	// Exact covers every byte.
	Exact string `json:"exact"`
}

func TestOutputEqualsTheRecordedHashes(t *testing.T) {
	var recorded recording
	check(t, json.Unmarshal(read(t, hashFile), &recorded))
	installed := libraries(t)
	if installed != recorded.Libraries {
		t.Logf("the exact hashes are not compared: they are for %s, and this is %s", recorded.Libraries, installed)
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got, want := c.hash(t, c.run(t)), recorded.Cases[c.name]
			if installed != recorded.Libraries {
				want.Exact = got.Exact
			}
			if *update {
				recorded.Cases[c.name] = got
			} else if got != want {
				t.Errorf("the output has changed; testdata/README.md says how to see where\n got %+v\nwant %+v", got, want)
			}
		})
	}
	if *update {
		recorded.Libraries = installed
		text, err := json.MarshalIndent(recorded, "", " ")
		check(t, err)
		check(t, os.WriteFile(hashFile, append(text, '\n'), 0o644))
	}
}

func TestAStoredOutputFolderIsComplete(t *testing.T) {
	output := t.TempDir()
	check(t, os.CopyFS(output, os.DirFS("testdata/stored")))
	before := readFolder(t, output)
	stdout, stderr := run(t, 0, "../stored.yaml", "-o", output, "rotated.mp4", "@clips.csv")
	if summary := string(stdout) + stderr; !strings.Contains(summary, "0 inputs done, 4 already complete") {
		t.Errorf("not every input was skipped:\n%s", summary)
	}
	after := readFolder(t, output)
	if len(before) == 0 || !maps.EqualFunc(before, after, bytes.Equal) {
		t.Errorf("the folder has changed:\n%s\nwas:\n%s", after["inputs.jsonl"], before["inputs.jsonl"])
	}
}

// run returns the files that the case writes, with standard output under "-".
func (c goldenCase) run(t *testing.T) map[string][]byte {
	folder := t.TempDir()
	config, output := filepath.Join(folder, "config.yaml"), filepath.Join(folder, "out")
	text := fmt.Sprintf("vars: {output: %q}\npipelines:\n  golden:\n    stages: [%s]\n", output, c.stages)
	check(t, os.WriteFile(config, []byte(text), 0o644))
	check(t, os.Mkdir(output, 0o755))
	stdout, _ := run(t, c.status, append([]string{config}, strings.Fields(c.inputs)...)...)
	if strings.Contains(c.stages, `location: "-"`) {
		check(t, os.WriteFile(filepath.Join(output, "-"), stdout, 0o644))
	}
	if *keep != "" {
		check(t, os.CopyFS(filepath.Join(*keep, c.name), os.DirFS(output)))
	}
	return readFolder(t, output)
}

// run runs the program on the CPU, in the folder of the inputs.
func run(t *testing.T, status int, arguments ...string) (stdout []byte, stderr string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), absolute(t, *program), append([]string{"run", "--backend", "cpu"}, arguments...)...)
	var log strings.Builder
	command.Dir, command.Stderr = absolute(t, "testdata/inputs"), &log
	stdout, err := command.Output()
	if command.ProcessState.ExitCode() != status {
		t.Fatalf("the exit status is not %d: %v\n%s", status, err, &log)
	}
	return stdout, log.String()
}

var (
	// checkout matches the parts of a record that differ between checkouts.
	checkout = regexp.MustCompile(`/[^"]*/testdata/inputs/|"mtime":"[^"]*",`)
	// tarSize matches a shard's size, which follows from the sizes of any JPEG files in it.
	tarSize = regexp.MustCompile(`\.tar","size":\d+`)
	// tarSamples matches a shard's count of samples, which readFolder checks against the shard.
	tarSamples = regexp.MustCompile(`,"samples":\d+`)
)

// readFolder returns the files by their relative paths. Inputs end in any order, so the lines of records are sorted.
func readFolder(t *testing.T, folder string) map[string][]byte {
	files := map[string][]byte{}
	check(t, filepath.WalkDir(folder, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data := read(t, path)
		if filepath.Ext(path) == ".jsonl" {
			data = bytes.Join(slices.SortedFunc(bytes.Lines(tarSamples.ReplaceAll(checkout.ReplaceAll(data, nil), nil)), bytes.Compare), nil)
		}
		files[strings.TrimPrefix(path, folder+"/")] = data
		return nil
	}))
	// An index follows from its shards, so it is checked against them and not hashed.
	for _, index := range outcome.Folder(files).Indexed(t) {
		delete(files, index)
	}
	return files
}

func (c goldenCase) hash(t *testing.T, files map[string][]byte) hashes {
	var frames, records, exact bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintln(&exact, name, digest(files[name]))
		switch {
		case filepath.Ext(name) == ".jsonl":
			fmt.Fprintln(&records, name, digest(tarSize.ReplaceAll(files[name], nil)))
		case c.inexact:
			fmt.Fprintln(&frames, name, len(files[name]))
		default:
			describe(t, &frames, name, files[name])
		}
	}
	if frames.Len() == 0 {
		t.Fatal("no frame was written")
	}
	return hashes{Frames: digest(frames.Bytes()), Records: digest(records.Bytes()), Exact: digest(exact.Bytes())}
}

// describe writes those facts about a file that hold for any version of libjpeg, libpng and zlib.
func describe(t *testing.T, facts io.Writer, name string, data []byte) {
	switch filepath.Ext(name) {
	case ".jpg":
		picture, err := jpeg.Decode(bytes.NewReader(data))
		check(t, err)
		_, _ = fmt.Fprintf(facts, "%s %T %v\n", name, picture, picture.Bounds())
	case ".png":
		picture, err := png.Decode(bytes.NewReader(data))
		check(t, err)
		_, _ = fmt.Fprintf(facts, "%s %T %v", name, picture, picture.Bounds())
		for y := range picture.Bounds().Dy() {
			for x := range picture.Bounds().Dx() {
				r, g, b, a := picture.At(x, y).RGBA()
				_, _ = fmt.Fprintln(facts, r, g, b, a)
			}
		}
	case ".tar":
		for reader := tar.NewReader(bytes.NewReader(data)); ; {
			header, err := reader.Next()
			if errors.Is(err, io.EOF) {
				return
			}
			check(t, err)
			member, err := io.ReadAll(reader)
			check(t, err)
			describe(t, facts, name+"/"+header.Name, member)
		}
	default:
		_, _ = fmt.Fprintln(facts, name, digest(data))
	}
}

// libraries names the processor's architecture, and the major and minor versions of what bin/pipeline is built with.
func libraries(t *testing.T) string {
	names := []string{"gstreamer-1.0", "libavcodec", "libjpeg", "libpng", "zlib"}
	versions, err := exec.CommandContext(t.Context(), "pkg-config", append([]string{"--modversion"}, names...)...).Output()
	check(t, err)
	for i, version := range strings.Fields(string(versions)) {
		names[i] += " " + strings.Join(strings.Split(version, ".")[:2], ".")
	}
	return runtime.GOARCH + ", " + strings.Join(names, ", ")
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:8])
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	check(t, err)
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
