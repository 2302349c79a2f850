// Package loopback fetches for the demuxers that insist on making their own connections: HLS, live DASH, RTSP and RTMP.
// They are given an address on 127.0.0.1, and Go talks to the real server. FFmpeg 5 cannot be told to check
// the certificates of those connections, and every version passes over a segment that did not arrive.
package loopback

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Server stands in for the servers of one demuxer.
type Server struct {
	// URL is what the demuxer opens.
	URL string

	ctx    context.Context
	cancel context.CancelFunc
	// closed outlasts ctx, so that no other program can take a port and be sent a password.
	closed    context.Context
	closePort context.CancelFunc

	live    atomic.Bool
	mu      sync.Mutex
	failure error
}

func newServer(ctx context.Context) *Server {
	s := &Server{}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.closed, s.closePort = context.WithCancel(context.Background())
	return s
}

// listen serves a new port until Close, and returns its address.
func (s *Server) listen(handle func(net.Conn)) (string, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("playlists, rtsps and rtmps need a port on 127.0.0.1: %w", err)
	}
	context.AfterFunc(s.closed, func() { _ = listener.Close() })
	go func() {
		for s.closed.Err() == nil {
			connection, err := listener.Accept()
			if err != nil { // it has been closed, or there are no descriptors to spare
				time.Sleep(20 * time.Millisecond)
				continue
			}
			go func() {
				defer func() { _ = connection.Close() }()
				handle(connection)
			}()
		}
	}()
	return listener.Addr().String(), nil
}

// report comes before the demuxer can see the outcome of a request.
func (s *Server) report(outcome error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil || s.live.Load() {
		s.failure = outcome
	}
}

// Err returns the first failure of a request. After SetLive it returns the outcome of the latest request.
func (s *Server) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// SetLive is for a stream that goes on past a part that is missing.
func (s *Server) SetLive() { s.live.Store(true) }

// Close comes after the demuxer's.
func (s *Server) Close() {
	s.cancel()
	s.closePort()
}
