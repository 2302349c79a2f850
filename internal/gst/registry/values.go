package registry

// #include "stock.h"
import "C"

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unsafe"

	"github.com/framepipe/framepipe/internal/property"
)

// stockProperty reads a property's values. Each parser returns a value's canonical
// spelling, which gst_util_set_object_arg takes.
type stockProperty struct {
	property.Spec
	factory string
	// native lives as long as its class, which is never released.
	native *C.GParamSpec
}

// stockSpec describes a writable property of an element or its child, and reports whether text can set it.
func stockSpec(factory, name string, instance C.gpointer, native *C.GParamSpec) (property.Spec, bool) {
	help := oneLine(C.g_param_spec_get_blurb(native))
	if overridden := C.g_param_spec_get_redirect_target(native); overridden != nil {
		native = overridden
	}
	bounds := C.fp_stock_bounds(native)
	stock := &property.Stock{Min: takeString(bounds.min), Max: takeString(bounds.max)}
	p := &stockProperty{property.Spec{Name: name, Help: help, Kind: property.KindText, Stock: stock}, factory, native}
	switch C.GoString(C.fp_stock_kind(native)) {
	case "gchararray":
	case "gboolean":
		p.Kind = property.KindBool
	case "gint", "glong", "gint64", "guchar", "guint", "gulong", "guint64": // GStreamer has no parser for a gchar
		p.Kind, stock.Parse = property.KindInt, p.integer
	case "gfloat", "gdouble":
		p.Kind, stock.Parse = property.KindFloat, p.real
		stock.Min, _ = p.shortest(stock.Min)
		stock.Max, _ = p.shortest(stock.Max)
	case "GEnum":
		p.Kind, stock.Parse = property.KindEnum, p.enum
		class := C.fp_stock_enum(native)
		for _, v := range unsafe.Slice(class.values, class.n_values) {
			p.addChoice(v.value_nick, v.value_name, int64(v.value))
		}
	case "GFlags":
		p.Kind, p.IsList, stock.Parse = property.KindFlags, true, p.flags
		class := C.fp_stock_flags(native)
		for _, v := range unsafe.Slice(class.values, class.n_values) {
			p.addChoice(v.value_nick, v.value_name, int64(v.value))
		}
	case "GstFraction":
		stock.Form, stock.Parse = "a fraction from "+stock.Min+" to "+stock.Max, p.fraction
	case "GstCaps":
		stock.Form, stock.Parse = "caps, such as video/x-raw,format=RGB", p.compound
	case "GstStructure":
		stock.Form, stock.Parse = "a structure, such as name,field=value", p.compound
	case "GstValueArray":
		p.IsList, stock.Form, stock.Parse = true, "an array that suits "+factory+", such as <1,2>", p.array
	default:
		return p.Spec, false
	}
	p.Default = takeString(C.fp_stock_default(instance, native))
	switch number, _ := strconv.ParseInt(p.Default, 10, 64); p.Kind {
	case property.KindEnum:
		p.Default, _ = p.spellEnum(number)
	case property.KindFlags:
		p.Default, _ = p.spellFlags(number)
	case property.KindFloat:
		p.Default, _ = p.shortest(p.Default)
	}
	return p.Spec, p.Kind != property.KindInt || stock.Min != "" // a gunichar is a guint without bounds
}

// read returns text as GStreamer writes it, or nothing for text that GStreamer refuses, or that is out of range.
func (p *stockProperty) read(text string) string {
	return takeString(C.fp_stock_read(p.native, cString(text)))
}

func (p *stockProperty) refuse(form, text string) error {
	return fmt.Errorf("%s must be %s, not %q", p.Name, form, text)
}

var wholeNumber = regexp.MustCompile(`^(?:([+-]?\d{1,30})|0[xX]([[:xdigit:]]{1,30}))$`)

// parseWhole reads decimal and, as colours and masks are written, hexadecimal.
func parseWhole(text string) (*big.Int, bool) {
	switch parts := wholeNumber.FindStringSubmatch(text); {
	case parts == nil:
		return nil, false
	case parts[1] != "":
		return new(big.Int).SetString(parts[1], 10)
	default:
		return new(big.Int).SetString(parts[2], 16)
	}
}

// integer checks the range itself, as GStreamer's parser wraps around.
func (p *stockProperty) integer(text string) (string, error) {
	low, _ := parseWhole(p.Stock.Min)
	high, _ := parseWhole(p.Stock.Max)
	if n, ok := parseWhole(text); ok && n.Cmp(low) >= 0 && n.Cmp(high) <= 0 {
		return n.String(), nil
	}
	return "", p.refuse("a whole number from "+p.Stock.Min+" to "+p.Stock.Max, text)
}

// shortest writes a float or a double in the fewest digits that read back as it.
func (p *stockProperty) shortest(text string) (string, bool) {
	bits := 64
	if p.native.value_type == C.G_TYPE_FLOAT {
		bits = 32
	}
	n, err := strconv.ParseFloat(text, bits)
	if math.Abs(n) == math.MaxFloat32 { // whose short form is past a float's limit
		bits = 64
	}
	return strconv.FormatFloat(n, 'g', -1, bits), err == nil && !math.IsNaN(n)
}

func (p *stockProperty) real(text string) (string, error) {
	if number, ok := p.shortest(text); ok && p.read(number) != "" {
		return number, nil
	}
	return "", p.refuse("a number from "+p.Stock.Min+" to "+p.Stock.Max, text)
}

var fractionForm = regexp.MustCompile(`^-?(\d{0,10}\.?\d{1,10}|(0|[1-9]\d{0,9})/[1-9]\d{0,9})$`)

// fraction takes 30, 29.97 and 30000/1001.
func (p *stockProperty) fraction(text string) (string, error) {
	if fractionForm.MatchString(text) {
		n, _ := new(big.Rat).SetString(text)
		if max(n.Num().BitLen(), n.Denom().BitLen()) < 32 && p.read(n.String()) != "" {
			return n.String(), nil
		}
	}
	return "", p.refuse(p.Stock.Form, text)
}

// GStreamer's parser recurses at each bracket, and takes quadratic time over fields.
const maxCompoundSize, maxCompoundBrackets = 16 << 10, 256

// compound reads caps, a structure or an array. What GStreamer writes must read back.
func (p *stockProperty) compound(text string) (string, error) {
	if len(text) > maxCompoundSize || strings.Count(text, "{")+strings.Count(text, "[")+strings.Count(text, "<") > maxCompoundBrackets {
		return "", fmt.Errorf("%s may have at most %d KB and %d brackets", p.Name, maxCompoundSize>>10, maxCompoundBrackets)
	}
	if written := p.read(strings.TrimSpace(text)); written != "" && p.read(written) != "" {
		return written, nil
	}
	return "", p.refuse(p.Stock.Form, text)
}

// array takes bare items too. Only the element knows how many it needs.
func (p *stockProperty) array(text string) (string, error) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "<") {
		text = "<" + text + ">"
	}
	written, err := p.compound(text)
	if err == nil && !strings.Contains(p.Name, "::") && C.fp_stock_try(cString(p.factory), p.native, cString(written)) == 0 {
		return "", p.refuse(p.Stock.Form, text)
	}
	return written, err
}
