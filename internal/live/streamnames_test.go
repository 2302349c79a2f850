package live

import (
	"fmt"
	"testing"
)

func TestStreamsAreNamedWithoutTheirKeys(t *testing.T) {
	for url, want := range map[string]string{
		"rtmp://host:1935/live/s3cret":      "[live host-live host-1935-live]",
		"srt://host:9000?passphrase=s3cret": "[host-9000]",
		"udp://@:5000":                      "[udp-5000]",
	} {
		if got := fmt.Sprint(candidateNames(url)); got != want {
			t.Errorf("%s could be called %s, want %s", url, got, want)
		}
	}
}
