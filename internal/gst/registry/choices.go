package registry

// #include "stock.h"
import "C"

import (
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/property"
)

func (p *stockProperty) addChoice(nick, name *C.gchar, number int64) {
	p.Choices = append(p.Choices, C.GoString(nick))
	p.Stock.Aliases = append(p.Stock.Aliases, property.Alias{Name: C.GoString(name), Number: number})
}

// number returns the number that a nick, a name or digits stand for.
func (p *stockProperty) number(word string) (int64, bool) {
	if i := slices.Index(p.Choices, word); i >= 0 {
		return p.Stock.Aliases[i].Number, true
	}
	for i, alias := range p.Stock.Aliases {
		if strings.EqualFold(p.Choices[i], word) || strings.EqualFold(alias.Name, word) {
			return alias.Number, true
		}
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

func (p *stockProperty) enum(text string) (string, error) {
	if n, ok := p.number(text); ok {
		if word, ok := p.spellEnum(n); ok {
			return word, nil
		}
	}
	return "", p.refuse("one of "+strings.Join(p.Choices, ", "), text)
}

func (p *stockProperty) spellEnum(n int64) (string, bool) {
	i := slices.IndexFunc(p.Stock.Aliases, func(a property.Alias) bool { return a.Number == n })
	if i < 0 {
		return "", false
	}
	return p.spell(n, p.Choices[i], p.Stock.Aliases[i].Name)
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
