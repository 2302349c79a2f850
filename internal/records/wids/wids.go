// Package wids makes the indexes of an output folder's shards from its records. They are the JSON that
// WebDataset's wids library reads.
package wids

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// Shard is an item of an index. Its URL is relative to the index.
type Shard struct {
	URL     records.Text `json:"url"`
	Samples int          `json:"nsamples"`
	Size    int64        `json:"filesize"`
}

// ErrForeign marks a file that has the name of an index, but is not as framepipe wrote it.
var ErrForeign = errors.New("the file is not framepipe's, or has been edited, so it is left as it is; move it to get an index of the shards")

const start = `{"__kind__":"wids-shard-index-v1","wids_version":1,"framepipe_checksum":`

// Encode returns the text of an index, with a line for each shard. Its checksum shows whether anyone has changed it.
func Encode(shards []Shard) []byte {
	slices.SortFunc(shards, func(a, b Shard) int { return cmp.Compare(a.URL, b.URL) })
	lines := make([][]byte, len(shards))
	for i := range shards {
		lines[i], _ = json.Marshal(shards[i])
	}
	list := bytes.Join(lines, []byte(",\n"))
	checksum := sha256.Sum256(list)
	return fmt.Appendf(nil, "%s\"%x\",\"shardlist\":[\n%s\n]}\n", start, checksum[:8], list)
}

// Read returns the shards of an index, or none if there is no file. For another's file the error is ErrForeign.
func Read(ctx context.Context, path string) ([]Shard, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, ErrForeign
	}
	file, err := storage.Open(ctx, path)
	if storage.IsMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var text bytes.Buffer
	if _, err = io.CopyN(&text, file, int64(len(start))); text.String() == start {
		_, err = text.ReadFrom(file)
	}
	var index struct{ Shardlist []Shard }
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if json.Unmarshal(text.Bytes(), &index) != nil || !bytes.Equal(Encode(index.Shardlist), text.Bytes()) {
		return nil, ErrForeign
	}
	return index.Shardlist, nil
}
