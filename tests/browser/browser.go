// Package browser shows a page on loopback in headless Chromium.
package browser

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"image"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// hangAfter only ends a hang.
const hangAfter = 3 * time.Minute

// Window is how a page is shown. The zero value is 1280 by 1000, and light.
type Window struct {
	Width, Height int
	Dark          bool
}

// Page is a page after three and a half seconds by its own clock, which stands still while
// a request is out and skips every wait.
type Page struct {
	DOM        string
	Screenshot image.Image
	// Console has uncaught errors, breaches of the content policy, and what scripts logged.
	Console []string
}

var (
	tag     = regexp.MustCompile(`<(?:"[^"]*"|[^">])*>`)
	console = regexp.MustCompile(`:CONSOLE.*`)
)

// Text is the page without its tags. Each tag and each run of spaces counts as one space.
func (p Page) Text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(p.DOM, " "))), " ")
}

// Open loads a page. Under -short the test skips. go test -artifacts keeps the screenshot.
func Open(t testing.TB, address string, window Window) Page {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() != "localhost" && !net.ParseIP(parsed.Hostname()).IsLoopback() {
		t.Fatalf("%s is not on loopback", address)
	}
	if testing.Short() {
		t.Skip("this needs a browser")
	}
	program, err := exec.LookPath("chromium")
	if err != nil {
		fixtures.Unavailable(t, "chromium is not installed")
	}
	home, screenshot := t.TempDir(), filepath.Join(t.ArtifactDir(), "screenshot.png")
	ctx, cancel := context.WithTimeout(t.Context(), hangAfter)
	defer cancel()
	command := exec.CommandContext(ctx, program, append(flags(window, parsed.Hostname()),
		"--user-data-dir="+home, "--dump-dom", "--screenshot="+screenshot, address)...)
	command.Env = append(os.Environ(), "XDG_CONFIG_HOME="+home)
	var dom, log strings.Builder
	command.Stdout, command.Stderr = &dom, &log
	// Chromium is many processes.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Minute
	if err := command.Run(); err != nil {
		t.Fatalf("chromium: %v\n%s", err, &log)
	}

	if _, err := os.Stat(screenshot); err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	return Page{dom.String(), fixtures.Picture(t, screenshot), console.FindAllString(log.String(), -1)}
}

func flags(window Window, host string) []string {
	scheme := 1
	if window.Dark {
		scheme = 0
	}
	flags := []string{
		"--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--hide-scrollbars",
		"--enable-logging=stderr", "--virtual-time-budget=3500",
		fmt.Sprintf("--window-size=%d,%d", cmp.Or(window.Width, 1280), cmp.Or(window.Height, 1000)),
		fmt.Sprint("--blink-settings=preferredColorScheme=", scheme),
		// These keep it from reaching anything but the page's host.
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE " + host,
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // it does not start as root with one
	}
	return flags
}
