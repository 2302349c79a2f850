// Package camera gives tests a real RTSP camera on loopback, whose pictures carry
// their own numbers, and holds the tests of live inputs.
package camera

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// User is the name that goes with a Server's password.
const User = "viewer"

// Server is mediamtx on 127.0.0.1, with every protocol but RTSP off. Its methods are
// for the test's own goroutine. The end of the test kills it and its publishers.
type Server struct {
	t             testing.TB
	program       string
	password      string
	folder        string
	port, rtpPort int
	server        *exec.Cmd
	publishers    []*exec.Cmd
}

// NewServer returns a server that has its ports but is not running. With a password,
// readers must give it.
func NewServer(t testing.TB, password string) *Server {
	t.Helper()
	s := &Server{t: t, program: fixtures.Tool(t, "mediamtx"), password: password, folder: t.TempDir(), port: fixtures.FreePort(t), rtpPort: fixtures.FreePort(t)}
	fixtures.Write(t, []byte(s.config()), s.folder, "mediamtx.yml")
	t.Cleanup(s.Kill)
	return s
}

// Start returns a running server without a password, on which Publish has been called.
func Start(t testing.TB, path string, stream Stream, further ...string) *Server {
	t.Helper()
	s := NewServer(t, "")
	s.Start()
	s.Publish(path, stream, further...)
	return s
}

func (s *Server) config() string {
	reader := "user: any"
	if s.password != "" {
		reader = fmt.Sprintf("user: %s, pass: %q", User, s.password)
	}
	return fmt.Sprintf(`logLevel: info
logDestinations: [stdout]
api: false
metrics: false
pprof: false
playback: false
rtmp: false
hls: false
webrtc: false
srt: false
rtspTransports: [tcp, udp]
rtspAddress: 127.0.0.1:%d
rtpAddress: 127.0.0.1:%d
rtcpAddress: 127.0.0.1:%d
readTimeout: 10m
writeTimeout: 10m
writeQueueSize: 4096
authInternalUsers:
  - {user: any, permissions: [{action: publish}]}
  - {%s, permissions: [{action: read}]}
paths:
  all_others:
`, s.port, s.rtpPort, s.rtpPort+1, reader)
}

// Encrypt comes before Start, and adds rtsps with the files of a certificate and its key. It returns a URL without a path.
func (s *Server) Encrypt(certificate, key string) string {
	port := fixtures.FreePort(s.t)
	more := fmt.Sprintf("rtspEncryption: optional\nrtspsAddress: 127.0.0.1:%d\nsrtpAddress: 127.0.0.1:%[1]d\nsrtcpAddress: 127.0.0.1:%d\nrtspServerCert: %s\nrtspServerKey: %s\n",
		port, port+1, certificate, key)
	fixtures.Write(s.t, []byte(more+s.config()), s.folder, "mediamtx.yml")
	return fmt.Sprintf("rtsps://%s:%s@127.0.0.1:%d", User, s.password, port)
}

// URL is where a path is read, with the password if there is one.
func (s *Server) URL(path string) string { return s.URLWith(s.password, path) }

// URLWith is URL with another password, or with none.
func (s *Server) URLWith(password, path string) string {
	if password != "" {
		password = User + ":" + password + "@"
	}
	return fmt.Sprintf("rtsp://%s127.0.0.1:%d/%s", password, s.port, path)
}

// Start starts the server, on the same port each time, and waits until it listens.
func (s *Server) Start() {
	s.t.Helper()
	const listening = "[RTSP] listener opened"
	before := s.count(listening)
	s.server = s.spawn(s.program, "mediamtx.yml")
	s.await("mediamtx listens", func() bool { return s.count(listening) > before })
}

// Kill ends the server and its publishers at once, as a power cut would.
func (s *Server) Kill() {
	for _, command := range append([]*exec.Cmd{s.server}, s.publishers...) {
		fixtures.Kill(command)
	}
	s.server, s.publishers = nil, nil
}

// Freeze stops the server with its connections open, until Thaw.
func (s *Server) Freeze() { _ = s.server.Process.Signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (s *Server) Thaw() { _ = s.server.Process.Signal(syscall.SIGCONT) }

// Publish plays a stream at a path until Kill, with any further arguments for ffmpeg, and
// waits until it can be read.
func (s *Server) Publish(path string, stream Stream, further ...string) {
	s.t.Helper()
	publishing := fmt.Sprintf("is publishing to path '%s'", path)
	before := s.count(publishing)
	arguments := slices.Concat([]string{"-re"}, stream.Arguments(), further, []string{"-f", "rtsp", "-rtsp_transport", "tcp", s.URLWith("", path)})
	s.publishers = append(s.publishers, s.spawn("ffmpeg", arguments...))
	s.await("ffmpeg publishes", func() bool { return s.count(publishing) > before })
}

// Sessions counts the readers that have begun to play, over all starts.
func (s *Server) Sessions() int { return s.count("is reading from path") }

// Log is what the server and its publishers have printed.
func (s *Server) Log() string {
	text, _ := os.ReadFile(filepath.Join(s.folder, "log"))
	return string(text)
}

func (s *Server) count(phrase string) int { return strings.Count(s.Log(), phrase) }

func (s *Server) await(what string, done func() bool) {
	s.t.Helper()
	if !fixtures.Eventually(done) {
		s.t.Fatalf("gave up waiting until %s:\n%s", what, s.Log())
	}
}

func (s *Server) spawn(program string, arguments ...string) *exec.Cmd {
	s.t.Helper()
	command := fixtures.In(s.folder, exec.Command(program, arguments...))
	fixtures.Check(s.t, fixtures.StartDaemon(command, "log"))
	return command
}
