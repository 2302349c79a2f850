package runner

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/store"
)

// A folder scan goes by extension. A file that is named is tried whatever it has.
var (
	videoExtensions = strings.Fields(`.3g2 .3gp .264 .265 .asf .av1 .avi .divx .dv .f4v .flv .gif .h264 .h265 .hevc .ivf
		.m1v .m2t .m2ts .m2v .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg .mts .mxf .nut .obu .ogv .ps .qt .rm .rmvb .ts
		.vob .webm .wmv .y4m`)
	stillExtensions = []string{".bmp", ".jpeg", ".jpg", ".png"}
)

// input is a file to work on, or with err set, a path that gave none.
type input struct {
	frame.Input
	size int64
	err  error
}

// finder lists the files behind paths, and gives each a name of its own.
type finder struct {
	// output is left out of scans; it is nil if it does not exist yet.
	output fs.FileInfo

	inputs []input
	// ignored are the files that scans passed over for their extension.
	ignored      []string
	paths, names map[string]bool
}

func findInputs(paths []string, outputFolder string) (inputs []input, ignored []string) {
	f := &finder{paths: map[string]bool{}, names: map[string]bool{}}
	f.output, _ = os.Stat(outputFolder)
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			f.fail(path, err)
		case !info.IsDir():
			f.add(path, filepath.Base(path), info.Size())
		case f.scan(path, "", []fs.FileInfo{info}) == 0:
			f.fail(path, errors.New("the folder holds no video files"))
		}
	}
	return f.inputs, f.ignored
}

func (f *finder) fail(path string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	f.inputs = append(f.inputs, input{Input: frame.Input{Source: path}, err: err})
}

// scan follows links, except to a folder that it is already in, and returns how
// many inputs it met.
func (f *finder) scan(folder, prefix string, ancestors []fs.FileInfo) (met int) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		f.fail(folder, err)
		met++
	}
	// When the output folder itself is scanned, its pictures are earlier output.
	takesStills := !os.SameFile(ancestors[0], f.output)
	for _, entry := range entries {
		path, relative := filepath.Join(folder, entry.Name()), filepath.Join(prefix, entry.Name())
		extension := strings.ToLower(filepath.Ext(path))
		wanted := slices.Contains(videoExtensions, extension) || takesStills && slices.Contains(stillExtensions, extension)
		info, err := os.Stat(path)
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case err == nil && info.IsDir():
			same := func(other fs.FileInfo) bool { return os.SameFile(info, other) }
			if !same(f.output) && !slices.ContainsFunc(ancestors, same) {
				met += f.scan(path, relative, append(ancestors, info))
			}
		case !wanted:
			f.ignored = append(f.ignored, path)
		case err != nil:
			f.fail(path, err)
			met++
		default:
			f.add(path, relative, info.Size())
			met++
		}
	}
	return met
}

// add names a file by its relative path without the extension. A newcomer whose
// name is taken keeps its extension, and if need be gets a hash of its path.
func (f *finder) add(path, relative string, size int64) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		f.fail(path, err)
		return
	}
	if f.paths[absolute] {
		return
	}
	stem := filepath.Join(filepath.Dir(relative), store.NameOf(relative))
	name := stem
	if f.names[name] {
		name = relative
	}
	if f.names[name] {
		hash := sha256.Sum256([]byte(absolute))
		name = fmt.Sprintf("%s-%x", stem, hash[:6])
	}
	f.paths[absolute], f.names[name] = true, true
	f.inputs = append(f.inputs, input{Input: frame.Input{Source: path, Name: name}, size: size})
}
