package camera

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// certify returns a certificate for an address and the file that holds it. Without an authority it signs itself.
func certify(t *testing.T, address string, authority *tls.Certificate) (*tls.Certificate, string) {
	public, private, _ := ed25519.GenerateKey(nil)
	own := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.ParseIP(address)}, NotAfter: time.Now().Add(time.Hour),
		IsCA: authority == nil, BasicConstraintsValid: true,
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: own, PrivateKey: private}
	}
	signed := fixtures.Must(x509.CreateCertificate(rand.Reader, own, authority.Leaf, public, authority.PrivateKey))
	file := fixtures.Write(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), t.TempDir(), "certificate.pem")
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: private, Leaf: fixtures.Must(x509.ParseCertificate(signed))}, file
}

func serveTLS(t *testing.T, certificate *tls.Certificate, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{*certificate}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func TestWhichCertificatesAreTrusted(t *testing.T) {
	t.Parallel()
	clip := withRanges(fixtures.Read(t, Stream{Frames: 5}.File(t, "clip.mp4")))
	// A camera's own is for the address that it had at the factory.
	own, ownFile := certify(t, "192.0.2.7", nil)
	signed, _ := certify(t, "127.0.0.1", own)
	misnamed, _ := certify(t, "192.0.2.8", own)
	_, otherFile := certify(t, "127.0.0.1", nil)
	for _, c := range []struct {
		served           *tls.Certificate
		trusted, refusal string
	}{
		{own, ownFile, ""}, {own, "any", ""}, {signed, ownFile, ""},
		{own, "", "certificate is not trusted"}, {own, otherFile, "certificate is not trusted"},
		{signed, "", "no known authority"}, {misnamed, ownFile, "for another host"},
	} {
		url := serveTLS(t, c.served, clip)
		for _, path := range []string{"/clip.mp4", "/download"} {
			if r := play(t, url+path+"?key="+secret, "tls-certificate="+c.trusted); c.refusal == "" {
				expectFile(t, r, 5)
			} else {
				r.expectFailure(c.refusal)
			}
		}
	}
	url := serveTLS(t, misnamed, clip) + "/clip.mp4"
	fixtures.DecodeOnly(t, []string{"SSL_CERT_FILE=" + ownFile}, url).Expect(t, 1, "for another host", "tls-certificate")
	fixtures.DecodeOnly(t, nil, url, "--set", "nvdecsrc.tls-certificate=absent.pem").Expect(t, 2, "neither a file nor any")
}

func TestThePartsOfAPlaylistAreCheckedToo(t *testing.T) {
	t.Parallel()
	own, ownFile := certify(t, "127.0.0.1", nil)
	for kind, before := range map[string]string{"hls": "\nv", "dash": `media="`} {
		folder := writePlaylist(t, kind)
		var fetched atomic.Int64
		parts := serveTLS(t, own, func(w http.ResponseWriter, request *http.Request) {
			fetched.Add(1)
			http.FileServer(http.Dir(folder)).ServeHTTP(w, request)
		})
		for _, origin := range []string{parts, strings.TrimPrefix(parts, "https:")} {
			after := map[string]string{"hls": "\n" + origin + "/v", "dash": before + origin + "/"}[kind]
			text := bytes.ReplaceAll(fixtures.Read(t, folder, playlists[kind].name), []byte(before), []byte(after))
			text = bytes.ReplaceAll(text, []byte(`initialization="`), []byte(`initialization="`+origin+"/"))
			trusted := httptest.NewTLSServer(withRanges(text))
			t.Cleanup(trusted.Close)
			fetched.Store(0)
			play(t, trusted.URL+"/"+playlists[kind].name, "").expectFailure("certificate is not trusted")
			if fetched.Load() != 0 {
				t.Errorf("%s: the server that is not trusted had %d requests", kind, fetched.Load())
			}
			expectFile(t, play(t, trusted.URL+"/"+playlists[kind].name, "tls-certificate="+ownFile), 100)
		}
	}
}

func TestAnRTSPSCamerasCertificateIsChecked(t *testing.T) {
	t.Parallel()
	own, ownFile := certify(t, "192.0.2.7", nil)
	server := NewServer(t, secret)
	url := server.Encrypt(ownFile, fixtures.Write(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: fixtures.Must(x509.MarshalPKCS8PrivateKey(own.PrivateKey))}), t.TempDir(), "key.pem"))
	server.Start()
	server.Publish("door", Stream{})
	r := watch(t, url+"/door", "")
	r.await("it has frames or a warning", func() bool { return r.seen() != nil || r.warned() != nil })
	if r.seen() != nil || server.Sessions() != 0 {
		t.Fatal("the camera was read")
	}
	r.expectWarnings("certificate is not trusted")
	for _, settings := range []string{"tls-certificate=" + ownFile, "tls-certificate=any transport=udp"} {
		r := watch(t, url+"/door", settings)
		expectUnbroken(t, r.more(8))
		r.expectWarnings()
		r.stop()
	}
}

// guarded asks for a Basic login, and counts those that it is sent.
func guarded(password *atomic.Pointer[string], logins *atomic.Int64, handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		_, given, sent := request.BasicAuth()
		if sent {
			logins.Add(1)
		}
		if given != *password.Load() {
			w.Header().Set("WWW-Authenticate", `Basic realm="camera"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler(w, request)
	}
}

func withLogin(url, password string) string {
	return strings.Replace(url, "//", "//"+User+":"+password+"@", 1)
}

func TestAPasswordGoesOnlyToTheServerThatAsksForIt(t *testing.T) {
	t.Parallel()
	folder := writePlaylist(t, "hls")
	fixtures.Write(t, fixtures.Read(t, Stream{Frames: 5}.File(t, "clip.mp4")), folder, "clip.mp4")
	files := http.FileServer(http.Dir(folder)).ServeHTTP
	var password atomic.Pointer[string]
	var logins atomic.Int64
	password.Store(new(""))
	asking := fixtures.Serve(t, guarded(&password, &logins, files))
	for _, name := range []string{"/clip.mp4", "/v.m3u8"} {
		fixtures.DecodeOnly(t, nil, withLogin(asking, secret)+name).Expect(t, 0)
	}
	password.Store(new(secret + "^@ %"))
	elsewhere := fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		http.Redirect(w, request, asking+request.URL.Path, http.StatusFound)
	})
	fixtures.DecodeOnly(t, nil, withLogin(elsewhere, secret)+"/clip.mp4").Expect(t, 1, "401")
	if logins.Load() != 0 {
		t.Errorf("the password was sent %d times", logins.Load())
	}
	for _, typed := range []string{secret + "^@ %", secret + "%5E%40%20%25"} {
		expectFile(t, play(t, withLogin(asking, typed)+"/clip.mp4", ""), 5)
		expectFile(t, play(t, withLogin(asking, typed)+"/v.m3u8", ""), 100)
	}
}

// serveRTSP asks for a Basic login, counts the requests that have one, and answers those with a status.
func serveRTSP(t *testing.T, certificate *tls.Certificate, logins *atomic.Int64, status func(url string) string) string {
	listener, scheme := fixtures.Must(net.Listen("tcp", "127.0.0.1:0")), "rtsp://"
	t.Cleanup(func() { _ = listener.Close() })
	if certificate != nil {
		listener, scheme = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate}}), "rtsps://"
	}
	answer := func(connection net.Conn) {
		defer func() { _ = connection.Close() }()
		for requests := textproto.NewReader(bufio.NewReader(connection)); ; {
			line, _ := requests.ReadLine()
			header, err := requests.ReadMIMEHeader()
			if err != nil {
				return
			}
			reply := "401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"camera\""
			if header.Get("Authorization") != "" {
				logins.Add(1)
				reply = status(strings.Fields(line)[1])
			}
			_, _ = fmt.Fprintf(connection, "RTSP/1.0 %s\r\nCSeq: %s\r\n\r\n", reply, header.Get("CSeq"))
		}
	}
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go answer(connection)
		}
	}()
	return scheme + listener.Addr().String()
}

func TestAnRTSPRedirectTakesThePasswordToNoOtherServer(t *testing.T) {
	t.Parallel()
	own, _ := certify(t, "127.0.0.1", nil)
	for _, certificate := range []*tls.Certificate{own, nil} {
		var logins, leaked atomic.Int64
		other := serveRTSP(t, nil, &leaked, func(string) string { return "404 Not Found" })
		camera := serveRTSP(t, certificate, &logins, func(url string) string {
			if strings.HasSuffix(url, "/first") {
				return "302 Moved\r\nLocation: " + url + "/second"
			}
			return "302 Moved\r\nLocation: " + other + "/third"
		})
		watch(t, withLogin(camera, secret)+"/first", "tls-certificate=any").expectWarnings("the password goes to no other server")
		if logins.Load() != 2 || leaked.Load() != 0 {
			t.Errorf("%s had the password %d times, and the other server %d", camera, logins.Load(), leaked.Load())
		}
	}
}

func TestADigestChallengeIsAnswered(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ challenge, hash string }{
		{`realm="a, b", nonce="n1"`, "md5"},
		{`realm="a", qop="auth,auth-int", nonce="n1", opaque="o"`, "md5"},
		{`realm="a", qop=auth, nonce="n1", algorithm=SHA-256`, "sha256"},
	} {
		url := fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
			if !digestIsRight(request, c.challenge, c.hash) {
				w.Header()["Www-Authenticate"] = []string{`Basic realm="a"`, "Digest " + c.challenge}
				w.WriteHeader(http.StatusUnauthorized)
			} else {
				withRanges([]byte("video"))(w, request)
			}
		})
		object := fixtures.Must(storage.OpenObject(t.Context(), withLogin(url, secret)+"/clip.mp4?a=1"))
		if _, err := object.ReadAt(t.Context(), make([]byte, 2), 1); err != nil {
			t.Errorf("%s: %v", c.challenge, err)
		}
	}
}

func TestAnHTTPCameraThatRefusesThePasswordIsLeftAlone(t *testing.T) {
	t.Parallel()
	data := fixtures.Read(t, Stream{Frames: 30}.File(t, "live.ts"))
	var password atomic.Pointer[string]
	var logins atomic.Int64
	password.Store(new(secret))
	url := withLogin(fixtures.Serve(t, guarded(&password, &logins, func(w http.ResponseWriter, _ *http.Request) {
		password.Store(new("changed"))
		send(w, data)
	})), secret)
	r := watch(t, url+"/video", "")
	r.expectWarnings("the connection was lost", "it is tried again in 2 minutes")
	// After another fault there would be several attempts by then.
	time.Sleep(time.Second)
	if logins.Load() != 2 || r.ended() {
		t.Errorf("the password was sent %d times, and the error is %v", logins.Load(), r.err)
	}
}

func digestIsRight(request *http.Request, challenge, algorithm string) bool {
	fields := func(text string) map[string]string {
		found := map[string]string{}
		for _, field := range digestField.FindAllStringSubmatch(text, -1) {
			found[field[1]] = strings.Trim(field[2], `"`)
		}
		return found
	}
	hash := func(parts ...string) string {
		if text := []byte(strings.Join(parts, ":")); algorithm == "sha256" {
			return fmt.Sprintf("%x", sha256.Sum256(text))
		}
		return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":"))))
	}
	asked, given := fields(challenge), fields(request.Header.Get("Authorization"))
	middle := asked["nonce"]
	if asked["qop"] != "" {
		middle += ":" + given["nc"] + ":" + given["cnonce"] + ":auth"
	}
	return given["opaque"] == asked["opaque"] && given["uri"] == request.RequestURI &&
		given["response"] == hash(hash(User, asked["realm"], secret), middle, hash(request.Method, request.RequestURI))
}

var digestField = regexp.MustCompile(`(\w+)=("[^"]*"|[^,]*)`)
