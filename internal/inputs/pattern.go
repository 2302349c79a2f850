package inputs

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A scan picks files by extension. A file that is named directly is tried whatever its extension.
var (
	videoExtensions = strings.Fields(`.3g2 .3gp .264 .265 .360 .asf .av1 .avi .dav .divx .dv .f4v .flv .gif .h264 .h265 .hevc
		.insv .ivf .lrv .m1v .m2t .m2ts .m2v .m4v .mjpeg .mjpg .mkv .mod .mov .mp4 .mpeg .mpg .mts .mxf .nut .obu .ogv .ps .qt
		.rm .rmvb .tod .ts .vob .webm .wmv .y4m`)
	stillExtensions = []string{".bmp", ".jpeg", ".jpg", ".png"}
)

func isVideo(name string) bool {
	return slices.Contains(videoExtensions, strings.ToLower(path.Ext(name)))
}

func isStill(name string) bool {
	return slices.Contains(stillExtensions, strings.ToLower(path.Ext(name)))
}

func hasWildcards(text string) bool { return strings.ContainsAny(text, "*?[{") }

// pattern chooses among the files below a folder, by their paths from there. Without
// segments it is a plain scan.
type pattern struct {
	segments []string
	text     string
}

// splitGlob splits a glob into a fixed folder and a pattern. A segment with wildcard characters
// counts as fixed if isFolder finds a folder with exactly that name.
func splitGlob(glob string, isFolder func(string) bool) (folder string, p pattern, err error) {
	if strings.HasSuffix(glob, "/") {
		glob += "*"
	}
	rest := glob
	for {
		segment, after, more := strings.Cut(rest, "/")
		if !more || hasWildcards(segment) && !isFolder(glob[:len(glob)-len(after)]) {
			break
		}
		rest = after
	}
	p.text = path.Clean(rest)
	if !doublestar.ValidatePattern(p.text) {
		err = errors.New("no such file or directory, and as a pattern it has an unclosed [ or {")
	}
	p.segments = strings.Split(p.text, "/")
	return glob[:len(glob)-len(rest)], p, err
}

func (p pattern) isGlob() bool { return p.segments != nil }

// hides reports whether a name is a hidden file or folder that no segment of the glob asks for.
func (p pattern) hides(name string) bool {
	return strings.HasPrefix(name, ".") && !slices.ContainsFunc(p.segments, func(segment string) bool {
		return strings.HasPrefix(segment, ".") && doublestar.MatchUnvalidated(segment, name)
	})
}

// mayLeadToMatch reports whether the glob could match anything in a folder, so that others need not be read.
func (p pattern) mayLeadToMatch(folder string) bool {
	// Braces with a slash in them split into segments that are not valid patterns.
	if slices.ContainsFunc(p.segments, func(segment string) bool { return !doublestar.ValidatePattern(segment) }) {
		return true
	}
	for i, name := range strings.Split(folder, "/") {
		if i == len(p.segments) || strings.Contains(p.segments[i], "**") {
			return true
		} else if !doublestar.MatchUnvalidated(p.segments[i], name) {
			return false
		}
	}
	return true
}

// match reports whether the glob matches a file or one of its folders, and whether it spells out the end of the file's name.
func (p pattern) match(file string) (matched, named bool) {
	if !p.isGlob() {
		return true, false
	}
	for at := file; at != "." && at != "/"; at = path.Dir(at) {
		if doublestar.MatchUnvalidated(p.text, at) {
			return true, at == file && !strings.HasSuffix(p.text, "*")
		}
	}
	return false, false
}
