package web

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
)

// Listen opens PORT or :PORT on loopback, and HOST:PORT on that host. Port 0 takes any
// that is free.
func Listen(addr string) (net.Listener, error) {
	host, port, err := "", addr, error(nil)
	if strings.Contains(addr, ":") {
		host, port, err = net.SplitHostPort(addr)
	}
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return nil, fmt.Errorf("cannot listen on %q: give a port up to 65535, as in 9090, or a host and a port, as in 0.0.0.0:9090", addr)
	}
	host = cmp.Or(host, "127.0.0.1")
	network := "tcp"
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is4() {
		network = "tcp4" // or 0.0.0.0 would open IPv6 too
	}
	addr = net.JoinHostPort(host, port)
	listener, err := net.Listen(network, addr)
	if err != nil {
		return nil, explain(addr, err)
	}
	return namedListener{listener, host}, nil
}

func explain(addr string, err error) error {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		err = failed.Err
	}
	remedy := "name an address of this machine, or a port alone for loopback"
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		remedy = "choose another port, or 0 for any that is free"
	case errors.Is(err, syscall.EACCES):
		remedy = "choose a port from 1024 up"
	}
	return fmt.Errorf("cannot listen on %s: %w; %s", addr, err, remedy)
}

// namedListener remembers the host that was asked for, since a machine's own name often
// stands for a loopback address.
type namedListener struct {
	net.Listener
	host string
}

// answersTo reports whether a request's Host header may reach a listener. A web site can
// point its own name at loopback, and so read what is meant for this machine alone.
func answersTo(listener net.Listener, header string) bool {
	if addr, ok := listener.Addr().(*net.TCPAddr); !ok || !addr.IP.IsLoopback() {
		return true
	}
	host, _, err := net.SplitHostPort(header)
	if err != nil {
		host = strings.Trim(header, "[]")
	}
	if named, ok := listener.(namedListener); ok && strings.EqualFold(host, named.host) {
		return true
	}
	// No browser leaves the header out, but some health checks do.
	return header == "" || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") || net.ParseIP(host).IsLoopback()
}
