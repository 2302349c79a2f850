package s3

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
)

// Fault is what the proxy does to a request.
type Fault int

// The faults.
const (
	None Fault = iota
	// InternalError, SlowDown, TooMany and Denied answer 500, 503, 429 and 403 in the server's place.
	InternalError
	SlowDown
	TooMany
	Denied
	// Drop closes the connection before the server has the request, and LoseAnswer after it has acted.
	Drop
	LoseAnswer
	// Stall never answers.
	Stall
	// BreakBody closes the connection after half of the answer's body, and StallBody falls silent there.
	BreakBody
	StallBody
)

// First is for Inject. It gives the next requests a fault each, and later ones none.
func First(faults ...Fault) func(*http.Request) Fault {
	var seen atomic.Int64
	return func(*http.Request) Fault {
		if n := int(seen.Add(1)); n <= len(faults) {
			return faults[n-1]
		}
		return None
	}
}

// Always is for Inject.
func Always(fault Fault) func(*http.Request) Fault {
	return func(*http.Request) Fault { return fault }
}

type proxy struct {
	*httptest.Server
	behind    string
	transport http.Transport
	buckets   sync.Map
}

// usedKey leads to whether a connection has had a request.
type usedKey struct{}

func newProxy() *proxy {
	p := &proxy{transport: http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}
	p.Server = httptest.NewUnstartedServer(p)
	p.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, usedKey{}, new(atomic.Bool))
	}
	p.Start()
	return p
}

// Close does not wait for stalled requests.
func (p *proxy) Close() {
	p.CloseClientConnections()
	p.Server.Close()
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	known, _ := p.buckets.LoadOrStore(name, &Bucket{})
	b, fault := known.(*Bucket), None
	b.Requests.Add(1)
	if !r.Context().Value(usedKey{}).(*atomic.Bool).Swap(true) {
		b.Connections.Add(1)
	}
	if choose := b.faults.Load(); choose != nil && *choose != nil {
		fault = (*choose)(r)
	}
	switch fault {
	case InternalError:
		refuse(w, r, http.StatusInternalServerError, "InternalError")
	case SlowDown:
		refuse(w, r, http.StatusServiceUnavailable, "SlowDown")
	case TooMany:
		refuse(w, r, http.StatusTooManyRequests, "TooManyRequests")
	case Denied:
		refuse(w, r, http.StatusForbidden, "AccessDenied")
	case Stall:
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	case Drop:
		panic(http.ErrAbortHandler)
	default:
		p.forward(w, r, b, fault)
	}
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request, b *Bucket, fault Fault) {
	b.Uploaded.Add(max(0, r.ContentLength))
	(&httputil.ReverseProxy{
		// The Host header stays, as it is signed.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", p.behind },
		Transport: &p.transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ModifyResponse: func(response *http.Response) error {
			if fault == LoseAnswer {
				_ = response.Body.Close()
				panic(http.ErrAbortHandler)
			}
			response.Body = &answer{response.Body, r.Context(), &b.Downloaded, fault, response.ContentLength / 2}
			return nil
		},
	}).ServeHTTP(w, r)
}

type answer struct {
	io.ReadCloser
	ctx   context.Context
	count *atomic.Int64
	fault Fault
	// sound is how many more bytes come before the fault.
	sound int64
}

func (a *answer) Read(to []byte) (int, error) {
	if a.fault != None && a.sound <= 0 {
		if a.fault == StallBody {
			<-a.ctx.Done()
		}
		return 0, io.ErrUnexpectedEOF
	} else if a.fault != None {
		to = to[:min(int64(len(to)), a.sound)]
	}
	n, err := a.ReadCloser.Read(to)
	a.sound -= int64(n)
	a.count.Add(int64(n))
	return n, err
}
