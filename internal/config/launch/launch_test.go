package launch_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/config/launch"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func parse(text string) ([]launch.Element, *launch.Error) {
	return launch.Parse(text, 100, func(*launch.Element) bool { return false })
}

// linksOf lists the links as "a>b.sink_0". Only an element with several inputs has its pad named.
func linksOf(list []launch.Element, tee string) (links []string) {
	name := func(e launch.Element) string {
		given, _ := e.Value("name")
		return cmp.Or(given, strings.Replace(e.Factory, launch.Caps, "capsfilter", 1))
	}
	for i, e := range list {
		for number, link := range e.Links {
			from, pad := tee, ""
			if link.Back <= i {
				from = name(list[i-link.Back])
			}
			if e.Factory == "funnel" || e.Factory == "compositor" {
				pad = "." + cmp.Or(link.ToPad, fmt.Sprint("sink_", number))
			}
			links = append(links, from+">"+name(e)+pad)
		}
		for _, branch := range e.Branches {
			links = append(links, linksOf(branch, name(e))...)
		}
	}
	slices.Sort(links)
	return links
}

func linksInGStreamer(t *testing.T, text string) (links []string) {
	pipeline, err := gst.NewPipelineFromString(text)
	fixtures.Check(t, err)
	name := func(e *gst.Element) string { return strings.TrimRight(e.GetName(), "0123456789") }
	for _, e := range fixtures.Must(pipeline.GetElements()) {
		for _, pad := range fixtures.Must(e.GetSinkPads()) {
			link := name(pad.GetPeer().GetParentElement()) + ">" + name(e)
			if pad.GetName() != "sink" {
				link += "." + pad.GetName()
			}
			links = append(links, link)
		}
	}
	slices.Sort(links)
	return links
}

func TestLinksAreThoseThatGStreamerMakes(t *testing.T) {
	gst.Init(nil)
	for _, text := range []string{
		"fakesrc!identity!fakesink",
		" fakesrc\n\t! identity name = a\n! fakesink ",
		"videotestsrc ! video/x-raw, width=(int)[ 1, 9 ]; video/x-bayer ! fakesink",
		"videotestsrc!video/x-raw(memory:SystemMemory),format={RGB,BGR}!fakesink",
		"fakesrc name=a ! fakesink name=b fakesrc name=c ! fakesink name=d",
		"fakesrc ! tee name=t ! fakesink name=a t. ! queue name=q ! fakesink name=b t.src_7 ! tee name=u u. ! fakesink name=c",
		"t. ! fakesink name=a fakesrc ! t. tee name=t",
		"videotestsrc name=a ! m. videotestsrc name=b ! m. compositor name=m ! fakesink",
		"compositor name=m ! fakesink videotestsrc name=a videotestsrc name=b b. ! m. a. ! m.",
		"videotestsrc name=a ! m. videotestsrc name=b ! compositor name=m ! fakesink videotestsrc name=c ! m.",
		"videotestsrc name=a ! compositor name=m ! fakesink videotestsrc name=b ! m.",
		"videotestsrc name=a ! m.sink_4 videotestsrc name=b ! video/x-raw ! m.sink_2 compositor name=m sink_4::xpos=3 ! fakesink",
		"videotestsrc .src ! .sink_3 compositor ! fakesink",
		"videotestsrc ! tee name=t t. ! queue name=a ! m. t. ! queue name=b ! m. t. ! fakesink name=c compositor name=m ! fakesink name=d",
		`fakesrc name="a-b" fakesink name=c_d a-b.src ! c_d.sink`,
	} {
		list, err := parse(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got, want := linksOf(list, ""), linksInGStreamer(t, text); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", text, got, want)
		}
	}
}

func valueInGStreamer(t *testing.T, text string) any {
	pipeline, err := gst.NewPipelineFromString(text)
	fixtures.Check(t, err)
	return fixtures.Must(fixtures.Must(pipeline.GetElementByName("s")).GetProperty("location"))
}

func described(value string) string { return "filesrc location=" + value + " name=s ! fakesink" }

func valueOf(t *testing.T, text string) string {
	list, err := parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	value, _ := list[0].Value("location")
	return strings.ReplaceAll(value, "$${", "${")
}

func TestValuesAreThoseThatGStreamerReads(t *testing.T) {
	gst.Init(nil)
	for _, value := range []string{
		`a`, ` a`, `a!b`, `a=b,c;d`, `rtsp://me:p@host/a?b=c&d`, `"a b ! c"`, `a\ b`, `a\\b`, `a\b`, `"a\"b"`, `"a\\b"`, `"a\nb"`, `a"b\c"d`,
		`"it's"`, `it's`, `out/{name}/%05d.jpg`, `é日本`, "\"a\nb\"", `(a)`, `\${a}`, `$\{a}`, `#a`,
	} {
		if got, want := valueOf(t, described(value)), valueInGStreamer(t, described(value)); got != want {
			t.Errorf("%s is read as %q, and by GStreamer as %q", value, got, want)
		}
	}
}

func TestQuotedValuesAreReadBack(t *testing.T) {
	gst.Init(nil)
	for _, value := range []string{"a", "", "a b", "a  b", "a ! fakesink", `a\`, `a\ b`, `a"b`, `a" b="c`, `'a'`, `'a\`, "${a}", "$${a}", "{a}", "a\nb", "!", "é"} {
		text := described(launch.Quote(value))
		if ours, theirs := valueOf(t, text), valueInGStreamer(t, text); ours != value || theirs != value {
			t.Errorf("%q, written as %s, is read as %q, and by GStreamer as %q", value, launch.Quote(value), ours, theirs)
		}
	}
}

func TestWhatTheShellWouldRemove(t *testing.T) {
	list, err := parse("filesrc location='a \\ b' \\\n ! 'video/x-raw(a:b), c=1' ! \\\n video/x-raw,d=\\(int\\)1 \\\n ! fakesink")
	if err != nil {
		t.Fatal(err)
	}
	got := []string{list[0].Properties[0].Value, list[1].Properties[0].Value, list[2].Properties[0].Value}
	if want := []string{`a \ b`, "video/x-raw(a:b), c=1", "video/x-raw,d=(int)1"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestMistakes(t *testing.T) {
	// The caret stands where the mistake is reported.
	for text, want := range map[string]string{
		"a ! ^":                            "an element is missing",
		"^! a":                             "an element is missing",
		"a ! ^! b":                         "an element is missing",
		"a ! ^( b ! c )":                   "bins in brackets",
		"a ! bin.^( b )":                   "bins in brackets",
		"a ^: b":                           "linking all pads",
		"a ! b.x^,y":                       "lists of pads",
		"a ^@preset=x":                     "presets",
		"^file:///a.mp4 ! b":               "cannot stand for an element",
		"^gst-launch-1.0 a ! b":            "leave out gst-launch-1.0",
		"a ! ^${b}":                        "only stand in a value",
		"a ^video/x-raw ! b":               "between two links",
		"a ! ^video/x-raw":                 "lead nowhere",
		`a x=^"secret ! b`:                 "never closed",
		`a x="secret"^! b`:                 "goes on after its quotes",
		"a x= ^! b":                        "has no value",
		"a ! ^x=1":                         "follows no element",
		"a name=tee ! b ^te. ! c":          `did you mean "tee"`,
		"a name=x ! ^b name=x":             "used twice",
		"a name=x ! b ^x.":                 "linked to nothing",
		"a ! x. ^! b c name=x":             "ends its chain",
		"d a ! ^b name=x ! d0. x. ! x.":    "back to itself",
		strings.Repeat("a ! ", 100) + "^a": "too many stages",
		"^" + strings.Repeat("a", 1<<19):   "at most 256 KB",
	} {
		_, err := parse(strings.Replace(text, "^", "", 1))
		if err == nil || !strings.Contains(err.Text, want) || strings.Contains(err.Text, "secret") || err.At != strings.Index(text, "^") {
			t.Errorf("%.60s: got %#v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`a x="1" ! tee name=t t. ! queue ! m.p t.src_1 ! b/c,d ! .s e name=m ! f`)
	f.Fuzz(func(t *testing.T, text string) {
		list, err := parse(text)
		if err != nil && (err.At < 0 || err.At > len(text)) {
			t.Errorf("the mistake is at %d", err.At)
		}
		for i, e := range list {
			if slices.ContainsFunc(e.Links, func(link launch.Link) bool { return link.Back < 1 || link.Back > i }) {
				t.Errorf("element %d has the links %v", i, e.Links)
			}
		}
	})
}
