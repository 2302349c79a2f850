package pipeline

// #include "pipeline.h"
import "C"

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/gst/media"
)

// Mismatch is why two elements cannot be linked: their caps, shortened for people.
type Mismatch struct {
	Gives, Takes string
}

// Remedy says what to put between the two.
func (m *Mismatch) Remedy() string {
	switch givesTensor, takesTensor := strings.HasPrefix(m.Gives, media.Tensor), strings.HasPrefix(m.Takes, media.Tensor); {
	case givesTensor && takesTensor:
		return "change the format, dtype or size that one of them asks for"
	case givesTensor:
		return media.TensorNotTaken(media.Describe(m.Gives))
	case takesTensor:
		return media.TensorNotGiven
	}
	switch givesRaw, takesRaw := strings.Contains(m.Gives, media.RawVideo), strings.Contains(m.Takes, media.RawVideo); {
	case givesRaw && takesRaw:
		return "change the format or size that one of them asks for, or put colorconv or videoconvert between them"
	case givesRaw:
		return "put an encoder between them"
	case takesRaw:
		return "put a decoder such as decodebin between them"
	default:
		return "remove one of them, or put an element between them that turns the one into the other"
	}
}

// Pads says by which pads two elements are linked. An empty name takes any that fits.
type Pads struct {
	From, To string
	// Shared is set if other links leave the first element, or enter the second.
	Shared bool
}

// Link links two elements. A pad that the first makes only as it plays is linked when it
// appears. Without a name or another link, that is its first video pad.
func Link(from, to *gst.Element, pads Pads) *Mismatch {
	alone := C.gboolean(1)
	if pads.Shared {
		alone = 0
	}
	if C.fp_link(native(from), cString(pads.From), native(to), cString(pads.To), alone) != 0 {
		return nil
	}
	return &Mismatch{plainCaps(padCaps(from, C.GST_PAD_SRC)), plainCaps(Takes(to))}
}

// CheckOutput says why no link can leave an element by a pad. The text follows the element's name.
func CheckOutput(from *gst.Element, pad string) error {
	return checkPad(from, C.GST_PAD_SRC, pad, "output", "put a tee after it, and start each branch there")
}

// CheckInput is like CheckOutput, for a link that enters the element.
func CheckInput(to *gst.Element, pad string) error {
	return checkPad(to, C.GST_PAD_SINK, pad, "input", "join the streams before it with a compositor, a muxer or a funnel")
}

// padNumber matches the places in a pad template's name that each pad fills in.
var padNumber = regexp.MustCompile(`%\d*[udxs]`)

func checkPad(element *gst.Element, direction C.GstPadDirection, name, kind, ifFull string) error {
	if C.fp_is_full(native(element), direction) != 0 {
		return fmt.Errorf("has no %s left for another link; %s", kind, ifFull)
	} else if name == "" {
		return nil
	}
	templates := strings.Split(takeString(C.fp_pad_names(native(element), direction)), ",")
	if !slices.ContainsFunc(templates, func(template string) bool {
		matches, _ := regexp.MatchString("^"+padNumber.ReplaceAllString(regexp.QuoteMeta(template), ".+")+"$", name)
		return matches
	}) {
		return fmt.Errorf("has no %s pad %q; the choices are %s", kind, name, strings.Join(templates, ", "))
	}
	if pad := C.gst_element_get_static_pad(native(element), cString(name)); pad != nil {
		defer C.gst_object_unref(C.gpointer(pad))
		if C.gst_pad_is_linked(pad) != 0 {
			return fmt.Errorf("has two links at its pad %s; %s", name, ifFull)
		}
	}
	return nil
}

// Takes returns the caps that an element and those linked after it can take.
func Takes(element *gst.Element) string { return padCaps(element, C.GST_PAD_SINK) }

// FormatsOf returns caps with no field left but the format.
func FormatsOf(caps string) string { return takeString(C.fp_formats_of(cString(caps))) }

func padCaps(element *gst.Element, direction C.GstPadDirection) string {
	return takeString(C.fp_pad_caps(native(element), direction))
}

// FactoryTakes returns the caps of an element's sink pad templates, without making one.
func FactoryTakes(factory string) string { return takeString(C.fp_factory_takes(cString(factory))) }

// DrainEveryBranch makes a tee pass a drain query to all of its branches. By itself it
// stops at the first that answers, and a source's error would cut the others short.
func DrainEveryBranch(tee *gst.Element) { C.fp_drain_every_branch(native(tee)) }

var (
	typeMark  = regexp.MustCompile(`=\(\w+\)|=`)
	openField = regexp.MustCompile(`, (?:[\w-]+=\[[^\]]*\]|(?:colorimetry|chroma-site|multiview-[a-z]+|interlace-mode|pixel-aspect-ratio)=(?:\{[^}]*\}|[^,;]*))`)
)

// plainCaps leaves out types, ranges, minor fields and special kinds of memory.
func plainCaps(caps string) string {
	const maxLength = 160
	var options []string
	for option := range strings.SplitSeq(openField.ReplaceAllString(typeMark.ReplaceAllString(caps, "="), ""), "; ") {
		if !slices.Contains(options, option) && (options == nil || !strings.Contains(option, "(")) {
			options = append(options, option)
		}
	}
	text := strings.NewReplacer("{ ", "{", " }", "}", ", ", ",").Replace(strings.Join(options, " or "))
	if len(text) > maxLength {
		return text[:maxLength] + "..."
	}
	return text
}
