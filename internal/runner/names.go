package runner

import (
	"crypto/sha256"
	"fmt"
)

// name gives each input a name of its own, and returns all the names in use by key.
// An input keeps the name that it has had, and so does a file that has begun, listed
// or not.
//
// A name is the input's relative path without the extension. A newcomer whose name is
// taken keeps its extension, and if need be gets a hash of its path.
func (t *track) name(inputs []input) map[string]string {
	names, taken := map[string]string{}, map[string]bool{}
	keep := func(key string) {
		if name, known := t.names[key]; known {
			names[key], taken[name] = name, true
		}
	}
	if t.edition != nil {
		for key := range t.begun {
			keep(key)
		}
		for _, in := range inputs {
			keep(in.key)
		}
	}
	for i := range inputs {
		in := &inputs[i]
		if in.err != nil || in.Name != "" {
			continue
		}
		if in.Name = names[in.key]; in.Name != "" {
			continue
		}
		if in.Name = in.stem; taken[in.Name] {
			in.Name = in.relative
		}
		if taken[in.Name] {
			hash := sha256.Sum256([]byte(in.key))
			in.Name = fmt.Sprintf("%s-%x", in.stem, hash[:6])
		}
		names[in.key], taken[in.Name] = in.Name, true
	}
	return names
}
