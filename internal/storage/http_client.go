package storage

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/textproto"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/framepipe/framepipe/internal/storage/httpauth"
)

// rangesAtOnce limits one input's concurrent requests. A plain web server takes far fewer than S3.
const rangesAtOnce = 6

// Client makes the HTTP requests of one input, which share their logins and cookies.
type Client struct {
	certificate string
	client      http.Client
	logins      *httpauth.Transport
	slots       chan struct{}
	// answered is set once a server has been reached.
	answered atomic.Bool
	// received counts the bytes of the ranges.
	received atomic.Int64
}

// NewClient returns a client that trusts what WithCertificate has added to the context.
func NewClient(ctx context.Context) *Client {
	c := &Client{certificate: certificateOf(ctx), slots: make(chan struct{}, rangesAtOnce)}
	c.logins = httpauth.NewTransport(c.send)
	c.client.Transport = c.logins
	jar, _ := cookiejar.New(nil) // it never fails
	c.client.Jar = hostJar{jar}
	c.client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) >= 10 {
			return errors.New("there are too many redirects")
		}
		// Referer would reveal the URL's signature to the next server.
		next.Header.Del("Referer")
		c.logins.TakeLogin(next.URL)
		return nil
	}
	return c
}

func (c *Client) send(request *http.Request) (*http.Response, error) {
	transport := transportFor(c.certificate, request.URL.Hostname())
	response, err := sendWithWatchdog(transport.RoundTrip, request)
	if err == nil {
		c.answered.Store(true)
	} else {
		// This also cancels a TLS handshake, which would otherwise outlive its request.
		transport.CloseIdleConnections()
	}
	return response, err
}

// hostJar sends a cookie to every path on its host. A CDN sets a cookie with a playlist, and
// expects it with segments that may lie in another folder.
type hostJar struct{ http.CookieJar }

func (j hostJar) SetCookies(from *url.URL, cookies []*http.Cookie) {
	for _, cookie := range cookies {
		cookie.Path = "/"
	}
	j.CookieJar.SetCookies(from, cookies)
}

// Status is the error for an answer with an HTTP status of 300 or more.
type Status int

func (s Status) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", int(s), http.StatusText(int(s))))
}

// isTransient reports whether the same request may succeed later.
func (s Status) isTransient() bool {
	return s == http.StatusRequestTimeout || s == http.StatusTooManyRequests || s >= http.StatusInternalServerError && s != http.StatusNotImplemented
}

// IsRefusal reports whether an error is an untrusted certificate or a status that a retry will not change.
func IsRefusal(err error) bool {
	status, answered := errors.AsType[Status](err)
	return answered && !status.isTransient() || errors.Is(err, errUntrusted)
}

// request returns a successful response. It retries transient errors until the stall timeout has passed.
func (c *Client) request(ctx context.Context, method, location string, header http.Header) (*http.Response, error) {
	target, err := parseURL(location)
	if err != nil {
		return nil, err
	}
	c.logins.TakeLogin(target)
	header.Set("User-Agent", "framepipe")
	header.Set("Accept", "*/*")
	// A camera may answer HEAD as it does a GET, with a stream that has no end.
	request := (&http.Request{Method: method, URL: target, Header: header, Close: method == http.MethodHead}).WithContext(ctx)
	for failed := (failures{}); ; {
		response, err := c.client.Do(request.Clone(ctx))
		var retryAfter int
		if err == nil && response.StatusCode < http.StatusMultipleChoices {
			return response, nil
		} else if err == nil {
			_ = response.Body.Close()
			err = Status(response.StatusCode)
			retryAfter, _ = strconv.Atoi(response.Header.Get("Retry-After"))
		}
		failed.add()
		delay, giveUp := c.pause(ctx, failed, err)
		left := stallTimeoutOf(ctx) - time.Since(failed.since)
		delay = max(delay, min(time.Duration(retryAfter)*time.Second, left))
		if giveUp != nil || Sleep(ctx, delay) != nil {
			return nil, explainNetwork(ctx, err)
		}
	}
}

func (c *Client) pause(ctx context.Context, failed failures, cause error) (time.Duration, error) {
	_, stalled := errors.AsType[stall](cause)
	left := stallTimeoutOf(ctx) - time.Since(failed.since)
	// A server that was never reached is more likely a wrong address than an outage.
	if stalled || left <= 0 || IsRefusal(explainCertificate(cause)) || !c.answered.Load() {
		return 0, cause
	}
	delay, err := pause(failed.count, cause)
	return min(delay, left), err
}

var (
	urlLogin = regexp.MustCompile(`^([^/]*//)([^/?#]*)@`)
	// escapes matches a % with its digits, if it has them.
	escapes = regexp.MustCompile(`%([0-9A-Fa-f]{2})?`)
)

// parseURL is more lenient than url.Parse, as people paste passwords and paths without escapes.
func parseURL(location string) (*url.URL, error) {
	mend := func(text string) string {
		return escapes.ReplaceAllStringFunc(text, func(found string) string {
			if found == "%" {
				return "%25"
			}
			return found
		})
	}
	var user *url.Userinfo
	if parts := urlLogin.FindStringSubmatch(location); parts != nil {
		name, password, _ := strings.Cut(mend(parts[2]), ":")
		name, _ = url.PathUnescape(name)
		password, _ = url.PathUnescape(password)
		user, location = url.UserPassword(name, password), parts[1]+location[len(parts[0]):]
	}
	path, query, _ := strings.Cut(location, "?")
	parsed, err := url.Parse(mend(path))
	if err != nil || parsed.Host == "" {
		return nil, errors.New("the URL is not valid; percent-encode any /, ? or # in a password")
	}
	query, _, _ = strings.Cut(query, "#")
	parsed.User, parsed.RawQuery = user, strings.ReplaceAll(query, " ", "%20")
	return parsed, nil
}

// explainNetwork keeps only the cause of an error, without the URL and the addresses.
func explainNetwork(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	} else if broken, is := errors.AsType[brokenOff](err); is {
		return brokenOff{explainNetwork(ctx, broken.cause)}
	} else if _, is := errors.AsType[textproto.ProtocolError](err); is {
		return errors.New("the server's answer has a header line that is not valid HTTP")
	} else if sending, is := errors.AsType[*url.Error](err); is {
		// The cause is not wrapped, since io.EOF would look like the end of the file. It is also
		// cut at its first quote, which may hold a redirect's URL.
		if err = explainNetwork(ctx, sending.Err); !IsRefusal(err) {
			cause, _, _ := strings.Cut(err.Error(), ` "`)
			return errors.New("the server cannot be reached: " + cause)
		}
	} else if _, is := errors.AsType[*net.DNSError](err); is {
		return errors.New("the host's name was not found")
	} else if call, is := errors.AsType[*os.SyscallError](err); is {
		return call.Err
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return syscall.ETIMEDOUT
	}
	return explainCertificate(err)
}
