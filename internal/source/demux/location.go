package demux

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/storage"
)

// Location is a path, or an RTSP, HTTP or S3 URL. No error of this package holds any of a URL.
type Location string

// DefaultTimeout is how long the network may keep a reader waiting.
const DefaultTimeout = 10 * time.Second

// fileExtensions lacks those that cameras use too, such as .ts, .flv, .mjpg and .m3u8.
var fileExtensions = strings.Fields(".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .mts .m2ts .mxf .wmv .3gp .ogv .y4m .gif .jpg .jpeg .png .bmp")

// IsLocal reports whether the location is a path.
func (l Location) IsLocal() bool { return l.scheme() == "" }

func (l Location) scheme() string { return address.Scheme(string(l)) }

// IsRTSP reports whether the location is surely a camera's.
func (l Location) IsRTSP() bool { return l.scheme() == "rtsp" || l.scheme() == "rtsps" }

// IsHTTP reports whether the location is an http or https URL.
func (l Location) IsHTTP() bool { return l.scheme() == "http" || l.scheme() == "https" }

// IsS3 reports whether the location is an object's, which is always a file.
func (l Location) IsS3() bool { return storage.IsRemote(string(l)) }

// NamesFile reports whether the location is a path, an object, or an HTTP URL with a file's extension.
func (l Location) NamesFile() bool {
	return l.scheme() == "" || l.IsS3() || l.IsHTTP() && slices.Contains(fileExtensions, l.extension())
}

func (l Location) extension() string {
	segment, isHost := address.LastSegment(string(l))
	if isHost {
		return ""
	}
	return strings.ToLower(strings.ReplaceAll(path.Ext(segment), "%", ""))
}

// Check refuses a URL that cannot be read.
func (l Location) Check() error {
	if scheme := l.scheme(); scheme != "" && !l.IsRTSP() && !l.IsHTTP() && !l.IsS3() {
		return fmt.Errorf("%s:// cannot be read; give a path, or a URL that starts with rtsp://, rtsps://, http://, https:// or s3://", scheme)
	}
	return nil
}
