package live

import (
	"strings"
	"testing"
)

func TestNamesOfACamera(t *testing.T) {
	for url, want := range map[string]string{
		"rtsp://cam.local":                                   "cam.local",
		"rtsp://u:s3cret@cam:554/stream":                     "stream cam-stream cam-554-stream",
		"rtsp://[::1]:554/site/door":                         "door site-door --1-door --1-554-door --1-site-door --1-554-site-door",
		"http://nvr/hls/door/index.m3u8?token=123":           "door-index hls-door-index nvr-index nvr-hls-door-index",
		"rtsp://nvr/monitor?channel=2&pwd=123&id=s3cret":     "monitor monitor-channel2 nvr-monitor nvr-monitor-channel2",
		"rtsp://nvr/password=s3cret/live":                    "password-live nvr-live nvr-password-live",
		"http://nvr/" + strings.Repeat("x", 200) + "/stream": "nvr-stream",
	} {
		if got := strings.Join(candidateNames(url), " "); got != want {
			t.Errorf("%s may be %s, want %s", url, got, want)
		}
	}
}
