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

// stockSpec describes a writable property, and reports whether text can set it.
func stockSpec(factory string, instance *C.GstElement, native *C.GParamSpec) (property.Spec, bool) {
	name, help := C.GoString(native.name), oneLine(C.g_param_spec_get_blurb(native))
	if overridden := C.g_param_spec_get_redirect_target(native); overridden != nil {
		native = overridden
	}
	found := C.fp_stock_property(instance, native)
	stock := &property.Stock{Min: takeString(found.min), Max: takeString(found.max)}
	p := &stockProperty{property.Spec{Name: name, Help: help, Kind: property.KindText, Default: takeString(found.initial), Stock: stock}, factory, native}
	switch found._type {
	case C.STOCK_OTHER:
		return p.Spec, false
	case C.STOCK_BOOL:
		p.Kind = property.KindBool
	case C.STOCK_INTEGER:
		p.Kind, stock.Parse = property.KindInt, p.integer
		return p.Spec, p.read(stock.Max) != "" // GStreamer has no parser for a signed char
	case C.STOCK_FLOAT:
		p.describeReal(32)
	case C.STOCK_DOUBLE:
		p.describeReal(64)
	case C.STOCK_ENUM:
		p.describeEnum()
	case C.STOCK_FLAGS:
		p.describeFlags()
	case C.STOCK_FRACTION:
		stock.Form, stock.Parse = "a fraction from "+stock.Min+" to "+stock.Max, p.fraction
	case C.STOCK_CAPS:
		stock.Form, stock.Parse = "caps, such as video/x-raw,format=RGB", p.compound
	case C.STOCK_STRUCTURE:
		stock.Form, stock.Parse = "a structure, such as name,field=value", p.compound
	case C.STOCK_ARRAY:
		p.IsList, stock.Form, stock.Parse = true, "an array that suits "+factory+", such as <1,2>", p.array
	}
	return p.Spec, true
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

func (p *stockProperty) describeReal(bits int) {
	shortest := func(text string) (string, bool) {
		n, err := strconv.ParseFloat(text, bits)
		if bits == 32 && math.Abs(n) == math.MaxFloat32 { // whose short form is past the limit
			return strconv.FormatFloat(n, 'g', -1, 64), err == nil
		}
		return strconv.FormatFloat(n, 'g', -1, bits), err == nil && !math.IsNaN(n)
	}
	for _, text := range []*string{&p.Stock.Min, &p.Stock.Max, &p.Default} {
		*text, _ = shortest(*text)
	}
	p.Kind = property.KindFloat
	p.Stock.Parse = func(text string) (string, error) {
		if number, ok := shortest(text); ok && p.read(number) != "" {
			return number, nil
		}
		return "", p.refuse("a number from "+p.Stock.Min+" to "+p.Stock.Max, text)
	}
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
	if err == nil && C.fp_stock_try(cString(p.factory), p.native, cString(written)) == 0 {
		return "", p.refuse(p.Stock.Form, text)
	}
	return written, err
}
