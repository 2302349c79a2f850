// Package httpauth answers HTTP Basic and Digest challenges with the logins in URLs.
package httpauth

import (
	"cmp"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
)

// login is a URL's user and password. They are sent only to that URL's server, and only after a 401.
type login struct {
	user, password string
	// accepted is the last challenge that was answered successfully. refused is set once the server rejects the login.
	accepted atomic.Pointer[challenge]
	refused  atomic.Bool
}

func originOf(u *url.URL) string { return u.Scheme + "://" + u.Host }

// Transport is an http.RoundTripper that logs in to the servers whose logins it has been given.
type Transport struct {
	send func(*http.Request) (*http.Response, error)

	mu sync.Mutex
	// logins is keyed by scheme and host.
	logins map[string]*login
}

// NewTransport returns a Transport that makes its requests with send.
func NewTransport(send func(*http.Request) (*http.Response, error)) *Transport {
	return &Transport{send: send, logins: map[string]*login{}}
}

// TakeLogin moves the login out of a URL, where net/http would send it without being asked.
func (t *Transport) TakeLogin(from *url.URL) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if from.User != nil && t.logins[originOf(from)] == nil {
		password, _ := from.User.Password()
		t.logins[originOf(from)] = &login{user: from.User.Username(), password: password}
	}
	from.User = nil
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.mu.Lock()
	l := t.logins[originOf(request.URL)]
	t.mu.Unlock()
	if l == nil || l.refused.Load() {
		return t.send(request)
	}
	response, err := t.send(l.answer(request, l.accepted.Load()))
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	asked := bestChallenge(response.Header.Values("WWW-Authenticate"))
	if asked == nil {
		return response, nil
	}
	_ = response.Body.Close()
	response, err = t.send(l.answer(request, asked))
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		l.refused.Store(true)
	} else if err == nil {
		l.accepted.Store(asked)
	}
	return response, err
}

// challenge is a server's demand for a Basic login, or for a Digest one as in RFC 7616.
type challenge struct {
	digest bool
	// parameters has lower-case keys.
	parameters map[string]string
	// uses is Digest's nonce count.
	uses atomic.Int64
}

// challengePart matches a parameter, or else the name of a scheme.
var challengePart = regexp.MustCompile(`([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))|[\w-]+`)

// bestChallenge prefers Digest, which does not show the password. It returns nil if none can be answered.
func bestChallenge(headers []string) (best *challenge) {
	var offered []*challenge
	parameters := map[string]string{}
	for _, part := range challengePart.FindAllStringSubmatch(strings.Join(headers, ","), -1) {
		if part[1] != "" {
			parameters[strings.ToLower(part[1])] = part[2] + part[3]
			continue
		}
		parameters = map[string]string{}
		if scheme := strings.ToLower(part[0]); scheme == "digest" || scheme == "basic" {
			offered = append(offered, &challenge{digest: scheme == "digest", parameters: parameters})
		}
	}
	for _, c := range offered {
		if c.digest && c.hash("") != "" {
			return c
		} else if !c.digest {
			best = c
		}
	}
	return best
}

// hash returns "" if the algorithm is not supported.
func (c *challenge) hash(parts ...string) string {
	text := []byte(strings.Join(parts, ":"))
	switch strings.TrimSuffix(strings.ToUpper(c.parameters["algorithm"]), "-SESS") {
	case "", "MD5":
		return fmt.Sprintf("%x", md5.Sum(text))
	case "SHA-256":
		return fmt.Sprintf("%x", sha256.Sum256(text))
	}
	return ""
}

// answer returns the request with the answer to a challenge, if there is one.
func (l *login) answer(request *http.Request, c *challenge) *http.Request {
	if c == nil {
		return request
	}
	text := "Basic " + base64.StdEncoding.EncodeToString([]byte(l.user+":"+l.password))
	if c.digest {
		text = l.digest(request.Method, request.URL.RequestURI(), c)
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", text)
	return request
}

func (l *login) digest(method, uri string, c *challenge) string {
	realm, nonce, algorithm := c.parameters["realm"], c.parameters["nonce"], cmp.Or(c.parameters["algorithm"], "MD5")
	ours, count := rand.Text(), fmt.Sprintf("%08x", c.uses.Add(1))
	secret, target := c.hash(l.user, realm, l.password), c.hash(method, uri)
	if strings.HasSuffix(strings.ToUpper(algorithm), "-SESS") {
		secret = c.hash(secret, nonce, ours)
	}
	text := fmt.Sprintf(`Digest username=%q, realm="%s", nonce="%s", uri="%s", algorithm=%s`, l.user, realm, nonce, uri, algorithm)
	if opaque := c.parameters["opaque"]; opaque != "" {
		text += `, opaque="` + opaque + `"`
	}
	if c.parameters["qop"] == "" {
		return text + `, response="` + c.hash(secret, nonce, target) + `"`
	}
	return text + fmt.Sprintf(`, qop=auth, nc=%s, cnonce="%s", response="%s"`, count, ours, c.hash(secret, nonce, count, ours, "auth", target))
}
