package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/store"
)

// A folder scan goes by extension. A file that is named is tried whatever it has.
var (
	videoExtensions = strings.Fields(`.3g2 .3gp .264 .265 .asf .av1 .avi .divx .dv .f4v .flv .gif .h264 .h265 .hevc .ivf
		.m1v .m2t .m2ts .m2v .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg .mts .mxf .nut .obu .ogv .ps .qt .rm .rmvb .ts
		.vob .webm .wmv .y4m`)
	stillExtensions = []string{".bmp", ".jpeg", ".jpg", ".png"}
)

// input is a file, a URL or a stock source, or with err set, a path that gave none.
type input struct {
	// Input has no secrets, unlike location.
	frame.Input
	location string
	// key is the same for the same input, however it was listed.
	key string
	// relative and stem are what its name is made of, with the extension and without.
	relative, stem string
	size           int64
	err            error
}

// values are the properties that the runner gives the input's source. With no threads, it chooses.
func (in input) values(threads int) []property.Value {
	if in.location == "" {
		return nil
	}
	return []property.Value{{Name: "location", Text: in.location}, {Name: "input-name", Text: in.Name}, {Name: "threads", Text: strconv.Itoa(threads)}}
}

// finder lists the files behind paths, once each.
type finder struct {
	// output is left out of scans; it is nil if it does not exist yet.
	output fs.FileInfo

	inputs []input
	// ignored are the files that scans passed over for their extension.
	ignored []string
	keys    map[string]bool
}

// findInputs names only the input of a stock source, after its pipeline.
func findInputs(p *config.Pipeline, outputFolder string) (inputs []input, ignored []string) {
	if p.Stages[0].Element.Stock {
		return []input{{Input: frame.Input{Name: p.Name}}}, nil
	}
	f := &finder{keys: map[string]bool{}}
	f.output, _ = os.Stat(outputFolder)
	for _, path := range p.Inputs {
		if address.IsURL(path) {
			segment, _ := address.LastSegment(path)
			f.add(input{Input: frame.Input{Source: address.Redact(path)}, location: path, key: address.WithoutLogin(path), relative: segment, stem: store.NameOf(path)})
			continue
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			f.fail(path, err)
		case !info.IsDir():
			f.addFile(path, filepath.Base(path), info.Size())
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
	f.inputs = append(f.inputs, input{Input: frame.Input{Source: path}, key: "\x00" + path, err: err})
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
			f.addFile(path, relative, info.Size())
			met++
		}
	}
	return met
}

func (f *finder) addFile(path, relative string, size int64) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		f.fail(path, err)
		return
	}
	stem := filepath.Join(filepath.Dir(relative), store.NameOf(relative))
	f.add(input{Input: frame.Input{Source: path}, location: path, key: absolute, relative: relative, stem: stem, size: size})
}

func (f *finder) add(in input) {
	if !f.keys[in.key] {
		f.keys[in.key], f.inputs = true, append(f.inputs, in)
	}
}
