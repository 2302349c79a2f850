package storage

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"
)

// AnyCertificate is the value for WithCertificate that turns certificate checks off.
const AnyCertificate = "any"

type certificateKey struct{}

// WithCertificate names a PEM file with a server or CA certificate to trust in addition to the
// system's. The path may also be empty or AnyCertificate. It does not apply to S3.
func WithCertificate(ctx context.Context, path string) context.Context {
	return context.WithValue(ctx, certificateKey{}, path)
}

func certificateOf(ctx context.Context) string {
	path, _ := ctx.Value(certificateKey{}).(string)
	return path
}

// CheckCertificate returns an error if WithCertificate could not use the path.
func CheckCertificate(path string) (err error) {
	if path != "" && path != AnyCertificate {
		_, err = readCertificates(path)
	}
	return err
}

func readCertificates(path string) (found []*x509.Certificate, err error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is neither a file nor %s", path, AnyCertificate)
	}
	text, err := os.ReadFile(path)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			found = append(found, certificate)
		}
	}
	if err == nil && found == nil {
		err = fmt.Errorf("%s holds no certificate in PEM format", path)
	}
	return found, err
}

func tlsConfig(certificate, host string) *tls.Config {
	if certificate == "" {
		return &tls.Config{ServerName: host}
	}
	// A camera with a self-signed certificate often supports only old TLS versions and ciphers.
	config := &tls.Config{ServerName: host, InsecureSkipVerify: true, MinVersion: tls.VersionTLS10}
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	if certificate != AnyCertificate {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verify(state.PeerCertificates, certificate, host) }
	}
	return config
}

// verify accepts a server certificate that is itself in the PEM file, whatever its host names and
// dates, because a camera's are seldom right. Any other must have a valid chain.
func verify(chain []*x509.Certificate, path, host string) error {
	named, err := readCertificates(path)
	if err != nil || slices.ContainsFunc(named, chain[0].Equal) {
		return err
	}
	options := x509.VerifyOptions{DNSName: host, Intermediates: x509.NewCertPool()}
	if options.Roots, err = x509.SystemCertPool(); err != nil {
		options.Roots = x509.NewCertPool()
	}
	for _, certificate := range named {
		options.Roots.AddCert(certificate)
	}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{Err: err}
	}
	return nil
}

var errUntrusted = errors.New("the server's certificate is not trusted")

func explainCertificate(err error) error {
	refused, is := errors.AsType[*tls.CertificateVerificationError](err)
	if !is {
		return err
	}
	why := "no known authority has signed it"
	if _, is := errors.AsType[x509.HostnameError](refused.Err); is {
		why = "it is for another host"
	} else if invalid, is := errors.AsType[x509.CertificateInvalidError](refused.Err); is && invalid.Reason == x509.Expired {
		why = "it is out of date"
	}
	return fmt.Errorf("%w, as %s; set nvdecsrc's tls-certificate to a copy of it, or to %s", errUntrusted, why, AnyCertificate)
}

// DialTLS connects to a server whose certificate is trusted.
func DialTLS(ctx context.Context, host, port string) (net.Conn, error) {
	connection, err := (&tls.Dialer{Config: tlsConfig(certificateOf(ctx), host)}).DialContext(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, explainNetwork(ctx, err)
	}
	return connection, nil
}

// trust is the certificate setting and the host that a connection was verified for.
type trust struct{ certificate, host string }

// transports maps each trust to its *http.Transport.
var transports sync.Map

// transportFor shares connections between inputs, but only those with the same trust.
func transportFor(certificate, host string) *http.Transport {
	if certificate == "" || certificate == AnyCertificate {
		host = "" // the transport fills it in
	}
	transport, _ := transports.LoadOrStore(trust{certificate, host}, &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig(certificate, host), DisableCompression: true,
		MaxIdleConns: idleConnections, MaxIdleConnsPerHost: rangesAtOnce, IdleConnTimeout: 10 * time.Second,
	})
	return transport.(*http.Transport)
}
