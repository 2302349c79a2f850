package template

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
)

// FlatName is the field for an input's name without folders.
const FlatName = "{name:flat}"

// maxFlatName leaves room in a file name for the rest of the template, and for the mark of a temporary file.
const maxFlatName = 160

// flatten joins the folders of a name with two underscores. Where that loses something, so that two
// names might give one result, it adds a hash. The result depends on no other input.
func flatten(name string) string {
	name = filepath.Clean(name)
	flat := strings.ReplaceAll(name, "/", "__")
	if len(flat) > maxFlatName {
		flat = strings.ToValidUTF8(flat[:maxFlatName], "")
	}
	if strings.ReplaceAll(flat, "__", "/") == name {
		return flat
	}
	hash := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", flat, hash[:6])
}

// nameIn returns an input's name as a part with that field spells it.
func (p *part) nameIn(name string) string {
	if p.flat {
		return flatten(name)
	}
	return name
}
