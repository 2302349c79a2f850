package demux

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/storage"
)

// Location is a path, a URL or standard input. No error of this package holds any of a URL.
type Location string

// Parse takes a location as a user wrote it.
func Parse(text string) Location { return Location(address.Plain(text)) }

// DefaultTimeout is how long the network may keep a reader waiting.
const DefaultTimeout = 10 * time.Second

// fileExtensions lacks those that cameras use too, such as .ts, .flv, .mjpg and .m3u8.
var fileExtensions = strings.Fields(".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .mts .m2ts .mxf .wmv .3gp .ogv .y4m .gif .jpg .jpeg .png .bmp")

// IsLocal reports whether the location is a path.
func (l Location) IsLocal() bool { return l.scheme() == "" && !l.IsStdin() }

// IsStdin reports whether the location is standard input.
func (l Location) IsStdin() bool { return l == address.Stdin }

func (l Location) scheme() string { return address.Scheme(string(l)) }

// IsCamera reports whether the location is surely a camera's.
func (l Location) IsCamera() bool {
	return slices.Contains([]string{"rtsp", "rtsps", "rtmp", "rtmps", "srt", "udp"}, l.scheme())
}

func (l Location) isRTSP() bool { return l.scheme() == "rtsp" || l.scheme() == "rtsps" }

// IsHTTP reports whether the location is an http or https URL.
func (l Location) IsHTTP() bool { return l.scheme() == "http" || l.scheme() == "https" }

// IsS3 reports whether the location is an object's, which is always a file.
func (l Location) IsS3() bool { return storage.IsRemote(string(l)) }

// NamesFile reports whether the location is a path, an object, or an HTTP URL with a file's extension.
func (l Location) NamesFile() bool {
	return l.IsLocal() || l.IsS3() || l.IsHTTP() && slices.Contains(fileExtensions, l.extension())
}

func (l Location) extension() string {
	segment, isHost := address.LastSegment(string(l))
	if isHost {
		return ""
	}
	return strings.ToLower(strings.ReplaceAll(path.Ext(segment), "%", ""))
}

// hostAndPort matches the start of a URL that must have both. The host may be empty, for a socket that listens.
var hostAndPort = regexp.MustCompile(`^\w+://@?(\[[\w:.%]+\]|[\w.-]*):\d{1,5}/?($|\?)`)

// Check refuses a URL that cannot be read.
func (l Location) Check() error {
	switch scheme := l.scheme(); {
	case scheme == "file":
		return errors.New("a file URL is file:///path, with no host and with % written as %25")
	case (scheme == "udp" || scheme == "srt") && !hostAndPort.MatchString(string(l)):
		return fmt.Errorf("write this URL as %s://HOST:PORT, with any options after a ?", scheme)
	case scheme != "" && !l.IsCamera() && !l.IsHTTP() && !l.IsS3():
		return fmt.Errorf("%s:// cannot be read; give a path, - for standard input, or a file, http(s), s3, rtsp(s), rtmp(s), srt or udp URL", scheme)
	}
	return nil
}
