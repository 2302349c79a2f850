package feed

import (
	"testing"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/wait"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// RTSP gives its first packet no timestamp, and that may be any packet.
func TestAMissingFirstStampDoesNotPassForMisstamping(t *testing.T) {
	for joined := range 12 {
		demuxer, err := libav.Open(fixtures.Path("hevc-open-gop.mp4"), 0, &wait.Interrupt{})
		if err != nil {
			t.Fatal(err)
		}
		l := NewMaker[struct{}](&Session{Stream: fixtures.Must(demuxer.Describe()), Camera: true})
		for number := range 20 {
			packet, _, _ := demuxer.Next()
			if number < joined {
				packet.Free()
				continue
			} else if number == joined {
				packet.Shown = libav.NoTimestamp
			}
			u := l.Wrap(packet, packet.Shown, nil)
			u.Free()
		}
		if l.session.stampsInStoredOrder.Load() {
			t.Errorf("joined at packet %d, the stream is taken for misstamped", joined)
		}
		l.Close()
		demuxer.Close()
	}
}
