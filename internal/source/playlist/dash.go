package playlist

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// element is the manifest, a period, an adaptation set or a representation. Each inherits from the one before.
type element struct {
	Length      string `xml:"mediaPresentationDuration,attr"`
	Start       string `xml:"start,attr"`
	Duration    string `xml:"duration,attr"`
	ID          string `xml:"id,attr"`
	Bandwidth   int64  `xml:"bandwidth,attr"`
	Width       int32  `xml:"width,attr"`
	Height      int32  `xml:"height,attr"`
	MimeType    string `xml:"mimeType,attr"`
	ContentType string `xml:"contentType,attr"`

	BaseURL                                                 []string
	SegmentBase, SegmentList, SegmentTemplate               segments
	Period, AdaptationSet, ContentComponent, Representation []element
}

// segments is any of the three ways to name a representation's fragments.
type segments struct {
	Timescale   float64    `xml:"timescale,attr"`
	Duration    float64    `xml:"duration,attr"`
	TimeOffset  int64      `xml:"presentationTimeOffset,attr"`
	StartNumber *int64     `xml:"startNumber,attr"`
	Header      string     `xml:"initialization,attr"`
	Media       string     `xml:"media,attr"`
	HeaderPart  *reference `xml:"Initialization"`

	Listed   []reference `xml:"SegmentURL"`
	Timeline []run       `xml:"SegmentTimeline>S"`
}

// reference is a header or a fragment.
type reference struct {
	Source     string `xml:"sourceURL,attr"`
	Range      string `xml:"range,attr"`
	Media      string `xml:"media,attr"`
	MediaRange string `xml:"mediaRange,attr"`
}

// run is fragments of one duration. With a negative Repeats it goes on to the next run, or to the end.
type run struct {
	Time     *int64 `xml:"t,attr"`
	Duration int64  `xml:"d,attr"`
	Repeats  int64  `xml:"r,attr"`
}

func (s *segments) override(by segments) {
	s.Timescale, s.Duration, s.TimeOffset = cmp.Or(by.Timescale, s.Timescale), cmp.Or(by.Duration, s.Duration), cmp.Or(by.TimeOffset, s.TimeOffset)
	s.StartNumber, s.Media = cmp.Or(by.StartNumber, s.StartNumber), cmp.Or(by.Media, s.Media)
	s.Header, s.HeaderPart = cmp.Or(by.Header, s.Header), cmp.Or(by.HeaderPart, s.HeaderPart)
	if by.Listed != nil {
		s.Listed = by.Listed
	}
	if by.Timeline != nil {
		s.Timeline = by.Timeline
	}
}

// Representation is one stream of a finished DASH manifest.
type Representation struct {
	// Kind is "video", "audio" or "subtitle".
	Kind string
	// Seconds is the length of the whole, which may be that of the sound, or zero.
	Seconds float64
	Size

	id       string
	manifest *url.URL
	bases    []string
	segments
}

var (
	growing       = regexp.MustCompile(`<MPD[^>]*\stype\s*=\s*["']dynamic`)
	errUnreadable = errors.New("the manifest is not valid")
)

// IsLiveManifest reports whether a DASH manifest is still growing.
func IsLiveManifest(text string) bool { return growing.MatchString(text) }

// ParseManifest returns the streams of a finished DASH manifest, in its order.
func ParseManifest(text string, location *url.URL) (all []Representation, err error) {
	var root element
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(text, "?")))
	decoder.CharsetReader = func(_ string, from io.Reader) (io.Reader, error) { return from, nil }
	if decoder.Decode(&root) != nil || root.Period == nil { // the decoder's error could quote a URL
		return nil, errUnreadable
	} else if len(root.Period) > 1 {
		return nil, errors.New("the manifest has several periods, and only one with a single period can be read")
	}
	period := root.Period[0]
	seconds := cmp.Or(secondsOf(period.Duration), max(0, secondsOf(root.Length)-secondsOf(period.Start)))
	for _, set := range period.AdaptationSet {
		for _, own := range set.Representation {
			r := Representation{Kind: cmp.Or(own.kind(), set.kind()), Seconds: seconds, id: own.ID, manifest: location}
			r.Size = Size{int64(cmp.Or(own.Width, set.Width)) * int64(cmp.Or(own.Height, set.Height)), own.Bandwidth}
			for _, e := range []element{root, period, set, own} {
				r.bases = append(r.bases, e.BaseURL[:min(1, len(e.BaseURL))]...) // any others are mirrors
				r.override(e.SegmentBase)
				r.override(e.SegmentList)
				r.override(e.SegmentTemplate)
			}
			if r.Kind != "" {
				all = append(all, r)
			}
		}
	}
	return all, nil
}

func (e element) kind() (kind string) {
	for _, component := range e.ContentComponent {
		if kind != "video" {
			kind = component.kind()
		}
	}
	switch name, _, _ := strings.Cut(strings.ToLower(cmp.Or(e.ContentType, e.MimeType)), "/"); name {
	case "video", "audio":
		return name
	case "text":
		return "subtitle"
	}
	return kind
}

var durationPart = regexp.MustCompile(`([\d.]+)([DHMS])`)

// secondsOf reads an ISO 8601 duration.
func secondsOf(duration string) (seconds float64) {
	for _, part := range durationPart.FindAllStringSubmatch(duration, -1) {
		count, _ := strconv.ParseFloat(part[1], 64)
		seconds += count * []float64{86400, 3600, 60, 1}[strings.Index("DHMS", part[2])]
	}
	return seconds
}
