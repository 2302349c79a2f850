// Package inputs finds the inputs behind files, folders, globs, URLs, lists and tables, and names them.
package inputs

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"path/filepath"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/storage"
)

// Row is an input's line of a table.
type Row = table.Row

// Input is a file or a URL. If Err is set, it is a path that gave no input. There may be millions,
// so the struct is small and its strings share memory.
type Input struct {
	// Location is what nvdecsrc opens. It may hold secrets.
	Location string
	// Name is set by Name, except for a folder or a glob that gave nothing.
	Name string
	// Row is nil unless the input is from a table or an inline row, or the config reads a column.
	Row *Row
	Err error

	key string
	// origin is nil for a URL that was named directly.
	origin *origin
}

// origin says where an input came from: either Find saw the file, or a list names it.
type origin struct {
	found storage.Info
	// below is the length of the suffix of Location that is relative to a scanned folder, or 0.
	below int

	// list is shared by its inputs, and so is the origin itself.
	list *list
	// besideList is set for a path that the list gave as relative.
	besideList bool
}

func (in *Input) wasFound() bool { return in.origin != nil && in.origin.list == nil }

// Source returns the location with its secrets redacted.
func (in *Input) Source() string { return address.Redact(in.Location) }

// Key is the same for the same source, however it was listed: an absolute path, or a URL
// without its login and signature. It may hold secrets. Several inputs may have one key.
func (in *Input) Key() string { return in.key }

// Recorded returns the source to store in the records. A URL that may hold secrets is redacted,
// and key is then a hash that identifies it.
func (in *Input) Recorded() (source, key string) {
	if !in.isServed() {
		return in.key, ""
	}
	return in.Source(), in.Identity()
}

// Identity is the Recorded key, or else the source.
func (in *Input) Identity() string {
	if !in.isServed() {
		return in.key
	}
	hash := sha256.Sum256([]byte(in.key))
	return hex.EncodeToString(hash[:])
}

// isServed reports whether the input is a URL other than s3://, which may be a file or a camera.
func (in *Input) isServed() bool {
	scheme := address.Scheme(in.Location)
	return scheme != "" && scheme != "s3"
}

// Published returns the source to write into shards. Shards are shared with others, so a path must not
// reveal the machine's folders: it is relative to the scanned folder or the list, or else only the file's name.
func (in *Input) Published() string {
	if address.IsURL(in.Location) {
		return in.Source()
	} else if written := in.belowList(); written != "" {
		return written
	}
	_, whole := in.plainNames()
	return whole
}

// belowList returns the relative path that a list gives, if that stays within the list's folder.
func (in *Input) belowList() string {
	if !in.Listed() || !in.origin.besideList || address.IsURL(in.Location) {
		return ""
	} else if written, err := filepath.Rel(in.origin.list.folder, in.Location); err == nil && filepath.IsLocal(written) {
		return written
	}
	return ""
}

// MayHaveMovedFrom reports whether the input could be a known source at a new path. The folders in
// each one's name must match the other's path, so a video moved to another class's folder is a new input.
func (in *Input) MayHaveMovedFrom(k Known) bool {
	fits := func(name, source string) bool {
		folder := path.Dir(name)
		return folder == "." || strings.HasSuffix(path.Dir(source), "/"+folder)
	}
	stem, _ := in.plainNames()
	return in.Row != nil && in.Class() == "" || fits(k.Name, in.key) && fits(stem, k.Source)
}

// Size is the file's size as Find saw it, or else 0.
func (in *Input) Size() int64 {
	if !in.wasFound() {
		return 0
	}
	return in.origin.found.Size
}

// Differs reports whether Find saw the file with another size or time.
func (in *Input) Differs(from storage.Info) bool {
	return in.Size() > 0 && (in.Size() != from.Size || !in.origin.found.Modified.Equal(from.Modified))
}

// Listed reports whether the input is from a list, a table or an inline row.
func (in *Input) Listed() bool { return in.origin != nil && in.origin.list != nil }

// List returns the file of the list or table that names the input, or "".
func (in *Input) List() string {
	if !in.Listed() {
		return ""
	}
	return in.origin.list.location
}

// plainNames returns the input's preferred name, without its extension and with it.
func (in *Input) plainNames() (stem, whole string) {
	switch {
	case in.wasFound() && in.origin.below > 0: // an object's key may have doubled slashes
		whole = path.Clean(strings.TrimLeft(in.Location[len(in.Location)-in.origin.below:], "/"))
	case in.Location == address.Stdin:
		whole = address.Name(in.Location)
	case address.IsURL(in.Location):
		var isHost bool
		whole, isHost = address.LastSegment(in.Location)
		if isHost {
			return whole, whole
		}
	default:
		whole = path.Base(in.Location)
	}
	folder, base := path.Split(whole)
	base = strings.TrimSuffix(base, path.Ext(base))
	if strings.Trim(base, ".") == "" {
		return whole, whole
	}
	return whole[:len(folder)+len(base)], whole
}
