package camera

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// sendTo plays a stream with ffmpeg, whose last arguments are given. It returns a function that kills it.
func sendTo(t *testing.T, stream Stream, output string) (kill func()) {
	arguments := append(append([]string{"-re"}, stream.Arguments()...), strings.Fields(output)...)
	command := fixtures.In(t.TempDir(), exec.Command("ffmpeg", arguments...))
	fixtures.Check(t, fixtures.StartDaemon(command, "log"))
	kill = func() { fixtures.Kill(command) }
	t.Cleanup(kill)
	return kill
}

// encrypt returns the address of a TLS front for a TCP server, with the certificate of httptest's servers.
func encrypt(t *testing.T, server string) string {
	model := httptest.NewTLSServer(nil)
	model.Close()
	front := fixtures.Must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: model.TLS.Certificates}))
	t.Cleanup(func() { _ = front.Close() })
	go func() {
		for near, err := front.Accept(); err == nil; near, err = front.Accept() {
			go func() {
				defer func() { _ = near.Close() }()
				if far, err := net.Dial("tcp", server); err == nil {
					go func() {
						_, _ = io.Copy(far, near)
						_ = far.Close()
					}()
					_, _ = io.Copy(near, far)
				}
			}()
		}
	}()
	return front.Addr().String()
}

func TestEachSchemeIsACameraThatReconnects(t *testing.T) {
	t.Parallel()
	const passphrase = "passphrase=" + secret + "@long-enough"
	for name, c := range map[string]struct{ url, sender string }{
		"udp":          {"udp://HOST", "-f mpegts udp://HOST?pkt_size=1316"},
		"srt caller":   {"srt://HOST?" + passphrase, "-f mpegts srt://HOST?mode=listener&" + passphrase},
		"srt listener": {"SRT://HOST?mode=listener", "-f matroska -cluster_time_limit 100 srt://HOST?connect_timeout=600000"},
		"rtmp":         {"rtmp://HOST/live/" + secret, "-f flv -listen 1 rtmp://HOST/live/" + secret},
		"rtmps":        {"rtmps://FRONT/live/" + secret, "-f flv -listen 1 rtmp://HOST/live/" + secret},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := fmt.Sprint("127.0.0.1:", fixtures.FreePort(t))
			fill := strings.NewReplacer("HOST", host, "FRONT", encrypt(t, host)).Replace
			url := fill(c.url)
			r := watch(t, url, "timeout=600")
			kill := sendTo(t, Stream{}, fill(c.sender))
			expectRising(t, r.more(10))
			kill()
			r.Retune(settingsOf(url, "timeout=0.05"))
			r.await("the outage is noticed", func() bool { return r.State().Problem != "" })
			r.Retune(settingsOf(url, "timeout=600"))
			sendTo(t, Stream{First: 30000}, fill(c.sender))
			r.await("it is back", func() bool { return slices.ContainsFunc(r.seen(), func(a arrival) bool { return a.number >= 30000 }) })
			r.stop()
			expectRising(t, r.seen())
			if shown := fmt.Sprint(r.seen()[0].Input, r.warned(), r.State()); strings.Contains(shown, secret) || strings.Contains(shown, "long-enough") {
				t.Errorf("a secret is in %s", shown)
			}
		})
	}
}

func TestUDPListensOnlyAtItsAddress(t *testing.T) {
	t.Parallel()
	port := fixtures.FreePort(t)
	watch(t, fmt.Sprint("udp://127.0.0.1:", port), "timeout=600")
	fixtures.Await(t, "it listens on 127.0.0.1", func() bool {
		return strings.Contains(string(fixtures.Must(os.ReadFile("/proc/net/udp"))), fmt.Sprintf(" 0100007F:%04X 00000000:", port))
	})
}

func TestASocketNeedsAPort(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"udp://127.0.0.1", "srt://127.0.0.1?passphrase=" + secret, "udp://127.0.0.1 reuse=1:5000"} {
		play(t, url, "").expectFailure("HOST:PORT")
	}
}

func TestAPlaylistNamesNoSocketOrLocalFile(t *testing.T) {
	t.Parallel()
	tcp, udp := fixtures.Must(net.Listen("tcp", "127.0.0.1:0")).(*net.TCPListener), fixtures.Must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer func() { _, _ = tcp.Close(), udp.Close() }()
	for _, segment := range []string{
		"rtmp://" + tcp.Addr().String() + "/live/a.ts", "srt://" + udp.LocalAddr().String() + "/a.ts", "udp://" + udp.LocalAddr().String() + "/a.ts",
		"file://" + Stream{Frames: 5}.File(t, "a.ts"),
	} {
		playlist := "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.2,\n" + segment + "\n#EXT-X-ENDLIST\n"
		r := play(t, fixtures.Serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, playlist) })+"/a.m3u8", "")
		if err := r.end(); err == nil || len(r.seen()) > 0 {
			t.Errorf("%s gives %d frames and %v", segment, len(r.seen()), err)
		}
	}
	_, _ = tcp.SetDeadline(time.Now().Add(50*time.Millisecond)), udp.SetDeadline(time.Now().Add(100*time.Millisecond))
	if _, err := tcp.Accept(); err == nil {
		t.Error("the RTMP server was called")
	} else if _, _, err := udp.ReadFrom(make([]byte, 1)); err == nil {
		t.Error("the SRT server was called")
	}
}
