package storage

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// cookies keeps those with which a CDN lets a playlist's reader have its segments. It lasts for one
// input, and so heeds neither paths nor dates.
type cookies struct {
	mu   sync.Mutex
	kept []*http.Cookie
}

const maxCookies = 64

// isIn reports whether a host is a domain's. One that starts with a dot includes those below it.
func isIn(host, domain string) bool {
	return host == domain || strings.HasPrefix(domain, ".") && strings.HasSuffix("."+host, domain)
}

func (c *cookies) SetCookies(from *url.URL, given []*http.Cookie) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cookie := range given {
		if cookie.Domain == "" {
			cookie.Domain = from.Hostname()
		} else {
			cookie.Domain = "." + strings.TrimPrefix(cookie.Domain, ".")
		}
		if isIn(from.Hostname(), cookie.Domain) {
			c.kept = slices.DeleteFunc(c.kept, func(old *http.Cookie) bool { return old.Name == cookie.Name && old.Domain == cookie.Domain })
			c.kept = append(c.kept[max(0, len(c.kept)-maxCookies):], cookie)
		}
	}
}

func (c *cookies) Cookies(to *url.URL) (sent []*http.Cookie) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cookie := range c.kept {
		if isIn(to.Hostname(), cookie.Domain) && cookie.MaxAge >= 0 && (!cookie.Secure || to.Scheme == "https") {
			sent = append(sent, cookie)
		}
	}
	return sent
}
