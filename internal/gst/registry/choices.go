package registry

// #include "stock.h"
import "C"

import (
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/framepipe/framepipe/internal/property"
)

func (p *stockProperty) addChoice(nick, name *C.gchar, number int64) {
	p.Choices = append(p.Choices, C.GoString(nick))
	p.Stock.Aliases = append(p.Stock.Aliases, property.Alias{Name: C.GoString(name), Number: number})
}

// choice returns the number that a nick or a name stands for.
func (p *stockProperty) choice(word string) (int64, bool) {
	i := slices.Index(p.Choices, word)
	for j, alias := range p.Stock.Aliases {
		if i < 0 && (strings.EqualFold(p.Choices[j], word) || strings.EqualFold(alias.Name, word)) {
			i = j
		}
	}
	if i < 0 {
		return 0, false
	}
	return p.Stock.Aliases[i].Number, true
}

// number is choice, but takes a number too.
func (p *stockProperty) number(word string) (int64, bool) {
	if n, ok := p.choice(word); ok {
		return n, true
	}
	if n, ok := parseWhole(word); ok && n.IsInt64() {
		return n.Int64(), true
	}
	return 0, false
}

// spell returns the first spelling that GStreamer reads as that number: some elements
// give two values one nick.
func (p *stockProperty) spell(n int64, spellings ...string) (string, bool) {
	number := strconv.FormatInt(n, 10)
	for _, text := range append(spellings, number) {
		if text != "" && p.read(text) == number {
			return text, true
		}
	}
	return "", false
}

func (p *stockProperty) describeEnum() {
	class := C.fp_stock_enum(p.native)
	for _, v := range unsafe.Slice(class.values, class.n_values) {
		p.addChoice(v.value_nick, v.value_name, int64(v.value))
	}
	spell := func(n int64) (string, bool) {
		i := slices.IndexFunc(p.Stock.Aliases, func(a property.Alias) bool { return a.Number == n })
		if i < 0 {
			return "", false
		}
		return p.spell(n, p.Choices[i], p.Stock.Aliases[i].Name)
	}
	initial, _ := strconv.ParseInt(p.Default, 10, 64)
	p.Kind = property.KindEnum
	p.Default, _ = spell(initial)
	p.Stock.Parse = func(text string) (string, error) {
		if n, ok := p.number(text); ok {
			if word, ok := spell(n); ok {
				return word, nil
			}
		}
		return "", p.refuse("one of "+strings.Join(p.Choices, ", "), text)
	}
}

func (p *stockProperty) describeFlags() {
	class := C.fp_stock_flags(p.native)
	for _, v := range unsafe.Slice(class.values, class.n_values) {
		p.addChoice(v.value_nick, v.value_name, int64(v.value))
	}
	initial, _ := strconv.ParseInt(p.Default, 10, 64)
	p.Kind, p.IsList, p.Stock.Parse = property.KindFlags, true, p.flags
	p.Default, _ = p.spellFlags(initial)
}

func (p *stockProperty) flags(text string) (string, error) {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("+|,", r) })
	bits, valid := int64(0), len(words) > 0
	for _, word := range words {
		n, ok := p.number(strings.TrimSpace(word))
		bits, valid = bits|n, valid && ok
	}
	if spelt, ok := p.spellFlags(bits); ok && valid {
		return spelt, nil
	}
	return "", p.refuse("any of "+strings.Join(p.Choices, ", ")+", joined by +", text)
}

func (p *stockProperty) spellFlags(bits int64) (string, bool) {
	var nicks []string
	left := bits
	for i, alias := range p.Stock.Aliases {
		if alias.Number == bits {
			return p.spell(bits, p.Choices[i])
		}
		if alias.Number&left != 0 && alias.Number&^bits == 0 {
			nicks, left = append(nicks, p.Choices[i]), left&^alias.Number
		}
	}
	if left != 0 {
		return "", false
	}
	return p.spell(bits, strings.Join(nicks, "+"))
}
