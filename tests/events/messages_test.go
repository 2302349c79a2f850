package events

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// posted returns the fields of each message with that name that gst-launch prints.
func posted(t *testing.T, name, sink string) (all []string) {
	line := "-m videotestsrc num-buffers=20 timestamp-offset=5000000000 ! video/x-raw,format=GRAY8,width=4,height=4,framerate=1/1 ! " + sink
	result := fixtures.Run(t, fixtures.In(t.TempDir(), fixtures.GstLaunch(t, nil, strings.Fields(line)...)))
	result.Expect(t, 0)
	for _, match := range regexp.MustCompile(name+`, (.*);`).FindAllStringSubmatch(result.Output, -1) {
		all = append(all, match[1])
	}
	return all
}

func TestFramesinkPostsWhatMultifilesinkDoes(t *testing.T) {
	t.Parallel()
	want := posted(t, "GstMultiFileSink", "multifilesink post-messages=true location=%d.raw index=3")
	got := posted(t, "framepipe-file", "fpframesink post-messages=true location={n}.raw start-number=3")
	if len(got) != 20 || len(want) != 20 {
		t.Fatalf("got %q, want %q", got, want)
	}
	for i := range got {
		if !strings.HasPrefix(got[i], want[i]+", ") || !strings.HasSuffix(got[i], fmt.Sprint("frame=(gint64)", i)) {
			t.Errorf("got %s, want %s", got[i], want[i])
		}
	}
	array := posted(t, "framepipe-file", "fpframesink post-messages=true location=a.npy")
	if len(array) != 1 || !strings.Contains(array[0], fmt.Sprint("a.npy, index=(int)0, timestamp=(guint64)", int64(24*time.Second))) {
		t.Errorf("an array gives %q", array)
	}
	if unasked := posted(t, "framepipe-file", "fpframesink location={n}.raw"); unasked != nil {
		t.Errorf("got %q", unasked)
	}
}
