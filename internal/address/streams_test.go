package address

import "testing"

func TestStreamsAreShownAndNamedWithoutTheirSecrets(t *testing.T) {
	for _, c := range []struct{ location, shown, name string }{
		{"rtmp://host/live/s3cret", "rtmp://host/live/***", "live"},
		{"RTMPS://host:443/app/s3/cr@et?token=s3cret", "RTMPS://host:443/app/***?token=***", "app"},
		{"rtmp://me:s3cret@host/door", "rtmp://me:***@host/door", "door"},
		{"srt://host:9000?passphrase=s3@cret&streamid=read:door:me:s3cret", "srt://host:9000?passphrase=***&streamid=***", "host-9000"},
		{"srt://:9000?passphrase=s3 cr/et", "srt://:9000?passphrase=***", "srt-9000"},
		{"udp://@:5000", "udp://@:5000", "udp-5000"},
		{"udp://239.0.0.1:5000", "udp://239.0.0.1:5000", "239.0.0.1-5000"},
		{Stdin, Stdin, "stdin"},
	} {
		if got := Redact(c.location); got != c.shown || Redact(got) != got || RedactSigned(c.location) != got {
			t.Errorf("%s is shown as %s, and in a label as %s; want %s", c.location, got, RedactSigned(c.location), c.shown)
		}
		if got := Name(c.location); got != c.name {
			t.Errorf("%s is named %s, want %s", c.location, got, c.name)
		}
	}
}

func TestAFileURLIsItsPath(t *testing.T) {
	for url, want := range map[string]string{
		"file:///a%20b/c%25+#1?.mp4": "/a b/c%+#1?.mp4",
		"FILE://localhost/a.mp4":     "/a.mp4",
		"file://host/a.mp4":          "file://host/a.mp4",
		"file://a.mp4":               "file://a.mp4",
		"file:///100%.mp4":           "file:///100%.mp4",
		"a%20b.mp4":                  "a%20b.mp4",
	} {
		if got := Plain(url); got != want {
			t.Errorf("%s gives %s, want %s", url, got, want)
		}
	}
}
