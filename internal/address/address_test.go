package address

import "testing"

func TestSecretsAreHidden(t *testing.T) {
	for _, c := range []struct{ location, shown, segment string }{
		{"rtsp://admin:s3cret@cam:554/live/main", "rtsp://admin:***@cam:554/live/main", "main"},
		{"RTSP://admin:s3@cr/e#t ?@cam/", "RTSP://admin:***@cam/", "cam"},
		{"https://s3cret@host/a.mp4", "https://***@host/a.mp4", "a.mp4"},
		{"https://host/a@2x.mp4?Signature=s3cret&s3cret#s3cret", "https://host/a@2x.mp4?Signature=***&***#***", "a@2x.mp4"},
		{"rtsp://cam/user=admin&password=s3cret&channel=1", "rtsp://cam/user=admin&password=***&channel=1", "user=admin&password=&channel=1"},
		{"http://host:8080/@me/a@2x.mp4", "http://host:8080/@me/a@2x.mp4", "a@2x.mp4"},
		{"http://cam:8080/video", "http://cam:8080/video", "video"},
	} {
		if got := Redact(c.location); got != c.shown || Redact(got) != got {
			t.Errorf("%s is shown as %s, want %s", c.location, got, c.shown)
		}
		if got, _ := LastSegment(c.location); got != c.segment {
			t.Errorf("%s ends in %s, want %s", c.location, got, c.segment)
		}
	}
	if path := "videos/a:b@c?d=e.mp4"; Redact(path) != path || IsURL(path) {
		t.Errorf("%s was taken for a URL", path)
	}
	if got := RedactText(`cannot open rtsp://a:b@c/d?e=f: no route ("http://g:h@i")`); got != `cannot open rtsp://a:***@c/d?e=***: no route ("http://g:***@i")` {
		t.Error(got)
	}
	if got := RedactText("input configs/rtsp:/me:s3cret@cam/a, me:s3cret@cam"); got != "input configs/rtsp:/me:***@cam/a, me:***@cam" {
		t.Error(got)
	}
	for name, want := range map[string]string{"user-pw": Hidden, "passphrase": Hidden, "extra-headers": Hidden, "key-int-max": "x", "keyframes": "x"} {
		if got := RedactProperty(name, "x"); got != want {
			t.Errorf("%s is shown as %s", name, got)
		}
	}
}

func TestAnObjectsKeyIsPlainText(t *testing.T) {
	const url = "s3://bucket/key=1/a:b@c?d=e#f.mp4"
	segment, _ := LastSegment(url)
	if text := "read @" + url + ": denied"; Redact(url) != url || RedactText(text) != text || Unsigned(url) != url || segment != "a:b@c?d=e#f.mp4" {
		t.Error(Redact(url), RedactText(text), Unsigned(url), segment)
	}
	if got := RedactText("s3://id:s3/cret@bucket/a and me:s3cret@cam"); got != "s3://id:***@bucket/a and me:***@cam" {
		t.Error(got)
	}
}

func TestSigningAgainChangesNothing(t *testing.T) {
	for url, want := range map[string]string{
		"https://me:pw@h/a.mp4?X-Amz-Date=1&x-amz-signature=2": "https://h/a.mp4",
		"https://h/get?Expires=1&id=7&Signature=2&st=3":        "https://h/get?id=7&st=3",
		"https://h/a.mp4?sv=1&st=2&se=3&sig=4&snapshot=5":      "https://h/a.mp4?snapshot=5",
	} {
		if got := Unsigned(url); got != want {
			t.Errorf("%s gives %s", url, got)
		}
	}
}

func TestAnInputIsNamedByItsLastSegment(t *testing.T) {
	for location, want := range map[string]string{
		"videos/a.b.mp4":                   "a.b",
		"videos/...mp4":                    "...mp4",
		"https://h/videos/a.mp4?sig=1.2":   "a",
		"rtsp://me:s3cret@cam.example.org": "cam.example.org",
	} {
		if got := Name(location); got != want {
			t.Errorf("%s is named %s, want %s", location, got, want)
		}
	}
}
