package decode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/decode/libav"
	"github.com/framepipe/framepipe/internal/storage"
)

// Location is a path, or an RTSP, HTTP or S3 URL. No error of this package holds any of a URL.
type Location string

// DefaultTimeout is how long the network may keep a reader waiting.
const DefaultTimeout = 10 * time.Second

// fileExtensions lacks those that cameras use too, such as .ts, .flv, .mjpg and .m3u8.
var fileExtensions = strings.Fields(".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .mts .m2ts .mxf .wmv .3gp .ogv .y4m .gif .jpg .jpeg .png .bmp")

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
	switch scheme := l.scheme(); {
	case scheme != "" && !l.IsRTSP() && !l.IsHTTP() && !l.IsS3():
		return fmt.Errorf("%s:// cannot be read; give a path, or a URL that starts with rtsp://, rtsps://, http://, https:// or s3://", scheme)
	case strings.HasSuffix(scheme, "s") && !libav.HasTLS():
		return fmt.Errorf("%s:// needs TLS, which these FFmpeg libraries lack; use a build of framepipe with the system's FFmpeg", scheme)
	}
	return nil
}

func (l Location) remote(timeout time.Duration) libav.Remote {
	return libav.Remote{URL: l.scheme() + string(l[len(l.scheme()):]), Extension: l.extension(), Timeout: timeout}
}

// isEndless tells a camera's response, other than a playlist, from a file's.
func (l Location) isEndless(response *libav.Response) bool {
	return response.IsMultipart() || response.Length < 0 && !l.NamesFile()
}

// errEndless is for a location that was taken for a file's.
var errEndless = errors.New("this is a camera and not a file; set realtime to read it as one")

// OpenURL is Open for a file on an HTTP or S3 server; the timeout is HTTP's. The context is for the opening only.
func OpenURL(ctx context.Context, url Location, timeout time.Duration, stage *backend.Stage, options Options) (*Reader, error) {
	f := options.newFile(string(url))
	open := f.open
	if url.IsHTTP() {
		f.path, f.remote, open = "", new(url.remote(timeout)), f.download
	}
	stop := context.AfterFunc(ctx, f.interrupt.Set)
	demuxer, err := open()
	if !stop() {
		if err == nil {
			demuxer.Close()
		}
		err = ctx.Err()
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return newReader(f, demuxer, stage, options)
}

func (f *file) download() (*libav.Demuxer, error) {
	response, err := libav.Get(*f.remote, f.interrupt)
	if err != nil {
		return nil, err
	}
	return f.take(response)
}

// take opens a response as a file. One that cannot be read out of order is copied first.
func (f *file) take(response *libav.Response) (*libav.Demuxer, error) {
	if response.Activity = f.activity; response.IsMultipart() {
		response.Close()
		return nil, errEndless
	} else if response.Length < 0 || response.Seekable || response.IsPlaylist() || response.Container == "" {
		demuxer, err := response.Demux(f.stream, false)
		if err == nil && demuxer.IsLive() {
			demuxer.Close()
			return nil, errEndless
		}
		return demuxer, err
	}
	defer response.Close()
	spool, err := os.CreateTemp("", "framepipe-")
	if err != nil {
		return nil, spoolError(err)
	}
	// With no name, nothing is left behind however the process ends.
	_ = os.Remove(spool.Name())
	f.spool, f.path, f.remote = spool, fmt.Sprint("/proc/self/fd/", spool.Fd()), nil
	switch copied, err := io.Copy(spool, response); {
	case errors.Is(err, libav.ErrBrokenOff):
		return nil, err
	case err != nil:
		return nil, spoolError(err)
	case copied < response.Length:
		return nil, libav.ErrBrokenOff
	}
	return f.open()
}

func spoolError(err error) error {
	return fmt.Errorf("the server gives no ranges, and the file cannot be copied (%w); set TMPDIR to a folder with room", err)
}
