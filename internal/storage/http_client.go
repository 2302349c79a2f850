package storage

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/textproto"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// rangesAtOnce bounds one input's requests, as a plain web server is not built for S3's hundreds.
const rangesAtOnce = 6

// Client makes the HTTP requests of one input, which share their logins and cookies.
type Client struct {
	certificate string
	client      http.Client
	slots       chan struct{}
	// answered is set once a server has been reached.
	answered atomic.Bool
	// received counts the bytes of the ranges.
	received atomic.Int64

	mu sync.Mutex
	// logins are by scheme and host.
	logins map[string]*login
}

// NewClient returns a client that trusts what WithCertificate has added to the context.
func NewClient(ctx context.Context) *Client {
	c := &Client{certificate: certificateOf(ctx), slots: make(chan struct{}, rangesAtOnce), logins: map[string]*login{}}
	c.client.Transport = authenticator{c}
	c.client.Jar = &cookies{}
	c.client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) >= 10 {
			return errors.New("there are too many redirects")
		}
		// It would show the next server a signature.
		next.Header.Del("Referer")
		c.takeLogin(next.URL)
		return nil
	}
	return c
}

// Status is the error for an answer with an HTTP status of 300 or more.
type Status int

func (s Status) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", int(s), http.StatusText(int(s))))
}

// passes reports whether the same request may succeed later.
func (s Status) passes() bool {
	return s == http.StatusRequestTimeout || s == http.StatusTooManyRequests || s >= http.StatusInternalServerError && s != http.StatusNotImplemented
}

// IsRefusal reports whether an error is a certificate's or a status that trying again does not help.
func IsRefusal(err error) bool {
	status, answered := errors.AsType[Status](err)
	return answered && !status.passes() || errors.Is(err, errUntrusted)
}

// request returns a successful answer. It tries again after a fault that may pass, for as long as the context's patience.
func (c *Client) request(ctx context.Context, method, location string, header http.Header) (*http.Response, error) {
	target, err := parseURL(location)
	if err != nil {
		return nil, err
	}
	c.takeLogin(target)
	header.Set("User-Agent", "framepipe")
	header.Set("Accept", "*/*")
	// A camera may answer HEAD as it does a GET, with a stream that has no end.
	request := (&http.Request{Method: method, URL: target, Header: header, Close: method == http.MethodHead}).WithContext(ctx)
	for failed := (failures{}); ; {
		answer, err := c.client.Do(request.Clone(ctx))
		var asked int
		if err == nil && answer.StatusCode < http.StatusMultipleChoices {
			return answer, nil
		} else if err == nil {
			_ = answer.Body.Close()
			err = Status(answer.StatusCode)
			asked, _ = strconv.Atoi(answer.Header.Get("Retry-After"))
		}
		failed.add()
		length, hopeless := c.pause(ctx, failed, err)
		if hopeless != nil || sleep(ctx, max(length, min(time.Duration(asked)*time.Second, patienceOf(ctx)-time.Since(failed.since)))) != nil {
			return nil, explainNetwork(ctx, err)
		}
	}
}

func (c *Client) pause(ctx context.Context, failed failures, cause error) (time.Duration, error) {
	_, stalled := errors.AsType[stall](cause)
	left := patienceOf(ctx) - time.Since(failed.since)
	// A server that was never reached is more likely a wrong address than a passing fault.
	if stalled || left <= 0 || IsRefusal(explainCertificate(cause)) || !c.answered.Load() {
		return 0, cause
	}
	length, err := pause(failed.count, cause)
	return min(length, left), err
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
		// It may be io.EOF, which wrapped would pass for the end of a file, or quote a redirect.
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
