package storage

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestACookieGoesToEveryPathOfItsHost(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/lists/a.m3u8" {
			http.SetCookie(w, &http.Cookie{Name: "pass", Value: "1"})
		} else if r.Header.Get("Cookie") != "pass=1" {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	client := NewClient(t.Context())
	for _, path := range []string{"/lists/a.m3u8", "/segments/1.ts"} {
		response, err := client.Get(t.Context(), server.URL+path, 0, -1)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		response.Close()
	}
}
