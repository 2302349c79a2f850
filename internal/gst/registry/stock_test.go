package registry

import (
	"errors"
	"testing"

	"github.com/framepipe/framepipe/internal/property"
)

func stock(t *testing.T, name string) property.Element {
	t.Helper()
	element, err := Describe(name)
	if err != nil {
		t.Fatal(name, err)
	}
	return element
}

func TestStockPads(t *testing.T) {
	for name, want := range map[string]string{
		"videotestsrc": ">ANY", "v4l2src": ">ANY", "pngenc": "video/x-raw>image/png", "decodebin": "ANY>ANY", "tee": "ANY>ANY",
		"rtspsrc": ">ANY", "audiotestsrc": ">audio/x-raw", "avimux": "ANY>video/x-msvideo", "fakesink": "ANY>", "playbin": ">",
	} {
		if e := stock(t, name); e.Takes+">"+e.Gives != want {
			t.Errorf("%s: %s>%s, want %s", name, e.Takes, e.Gives, want)
		}
	}
	if _, err := Describe("tee\x00"); !errors.Is(err, ErrNotInstalled) {
		t.Error(err)
	}
}

func TestStockValues(t *testing.T) {
	const refused = "refused"
	for _, c := range []struct{ element, property, text, want string }{
		{"videotestsrc", "num-buffers", "010", "10"},
		{"videotestsrc", "num-buffers", "-2", refused},
		{"videotestsrc", "num-buffers", "4294967297", refused},
		{"videotestsrc", "foreground-color", "0xff00ff00", "4278255360"},
		{"videotestsrc", "foreground-color", "-1", refused},
		{"videotestsrc", "is-live", "Yes", "true"},
		{"videotestsrc", "pattern", "Moving ball", "ball"},
		{"videotestsrc", "pattern", "18", "ball"},
		{"videotestsrc", "pattern", "999", refused},
		{"videoflip", "video-direction", "90R", "90r"},
		{"queue", "max-size-time", "18446744073709551615", "18446744073709551615"},
		{"queue", "max-size-time", "18446744073709551616", refused},
		{"fakesink", "ts-offset", "-9223372036854775808", "-9223372036854775808"},
		{"videobalance", "hue", "-.50", "-0.5"},
		{"videobalance", "hue", "1.01", refused},
		{"videobalance", "hue", "nan", refused},
		{"identity", "drop-probability", "0.1", "0.1"},
		{"identity", "drop-buffer-flags", "gap | discont", "discont+gap"},
		{"identity", "drop-buffer-flags", "0", "0"},
		{"identity", "drop-buffer-flags", "gap+wrong", refused},
		{"identity", "drop-buffer-flags", "1", refused},
		{"rawvideoparse", "framerate", "29.97", "2997/100"},
		{"rawvideoparse", "framerate", "25", "25/1"},
		{"rawvideoparse", "framerate", "1/0", refused},
		{"rawvideoparse", "framerate", "-1", refused},
		{"rawvideoparse", "plane-strides", "4,2,2", "< (int)4, (int)2, (int)2 >"},
		{"rawvideoparse", "plane-strides", "<a>", refused},
		{"rawvideoparse", "plane-strides", "<-1>", refused},
		{"capsfilter", "caps", "video/x-raw,width=2,format={RGB,BGR}", "video/x-raw, format=(string){ RGB, BGR }, width=(int)2"},
		{"capsfilter", "caps", "video/x-raw(wrong)", refused},
		{"capsfilter", "caps", "video/x-raw width=2", refused},
		{"v4l2src", "extra-controls", "c,gain=3", "c, gain=(int)3;"},
		{"v4l2src", "extra-controls", "c,gain", refused},
		{"filesrc", "location", ` "a" ! b `, ` "a" ! b `},
	} {
		spec, found := stock(t, c.element).Property(c.property)
		got, err := spec.Parse(c.text)
		if err != nil {
			got = refused
		}
		if !found || got != c.want {
			t.Errorf("%v: got %q, %v", c, got, err)
		}
		if err != nil || spec.Stock.Parse == nil {
			continue
		}
		if again, err := spec.Parse(got); again != got {
			t.Errorf("%v: %q reads back as %q, %v", c, got, again, err)
		}
	}
}

func TestADefaultIsWhatANewElementHas(t *testing.T) {
	for name, want := range map[string]string{"fakesink": "false", "udpsink": "true"} {
		if spec, _ := stock(t, name).Property("sync"); spec.Default != want {
			t.Errorf("%s: sync is %s", name, spec.Default)
		}
	}
}
