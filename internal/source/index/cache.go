package index

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/version"
)

// The packet table of a large file is kept in the user's cache folder, so that the file is scanned only once. A cache file
// is named by the input's version and has a checksum, and every packet that is decoded is checked against the table.
// Any failure of the cache only costs a scan.

// cacheFormat must change whenever Packet, or what package bitstream finds in a packet, changes within a release.
const cacheFormat = 1

// cacheHeader begins a cache file. The packets follow as they lie in memory, and then a checksum of it all.
type cacheHeader struct {
	Packets  int
	Complete bool
	Headers  []headerChange
}

// cachePath returns nothing for an input whose versions cannot be told apart.
func (t *packetTable) cachePath(input *demux.Input) string {
	folder, err := os.UserCacheDir()
	if err != nil || input.Version == "" || t.still != nil {
		return ""
	}
	key := sha256.Sum256(fmt.Appendln(nil, cacheFormat, version.Number, libav.Version(), runtime.GOARCH, unsafe.Sizeof(Packet{}), t.stream.Number, input.Version))
	return filepath.Join(folder, "framepipe", "index", hex.EncodeToString(key[:16]))
}

func bytesOf(infos []Packet) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(infos))), uintptr(len(infos))*unsafe.Sizeof(Packet{}))
}

// restore replaces the table by the cached one, if that has more packets and begins with the same.
func (t *packetTable) restore(ctx context.Context, input *demux.Input) error {
	if _, err := t.reach(ctx, 0); err != nil || t.scanner == nil {
		return err
	}
	path := t.cachePath(input)
	header, infos := readCache(path)
	same := func(a, b Packet) bool { return a.checksum == b.checksum && a.Label == b.Label }
	if len(infos) <= len(t.infos) || !slices.EqualFunc(t.infos, infos[:len(t.infos)], same) {
		return nil
	}
	for i := range infos {
		infos[i].Frame = NoFrame
	}
	t.infos, t.headers, t.cached = infos, header.Headers, len(infos)
	if header.Complete {
		t.endScan()
	}
	t.unsaved = false
	_ = os.Chtimes(path, time.Time{}, time.Now())
	return nil
}

// readCache returns no packets if the file is missing or not whole.
func readCache(path string) (header cacheHeader, infos []Packet) {
	file, err := os.Open(path)
	if err != nil {
		return header, nil
	}
	defer func() { _ = file.Close() }()
	from := bufio.NewReader(io.LimitReader(file, Budget.Cache))
	if gob.NewDecoder(from).Decode(&header) != nil || header.Packets < 0 || int64(header.Packets) > Budget.Cache/int64(unsafe.Sizeof(Packet{})) {
		return header, nil
	}
	infos = make([]Packet, header.Packets)
	var sum uint32
	if _, err := io.ReadFull(from, bytesOf(infos)); err != nil || binary.Read(from, binary.LittleEndian, &sum) != nil || sum != header.sum(infos) {
		return header, nil
	}
	return header, infos
}

func (h cacheHeader) sum(infos []Packet) uint32 {
	return crc32.Update(crc32.Checksum(fmt.Append(nil, h), demux.Checksums), demux.Checksums, bytesOf(infos))
}

// save caches the table if it has grown, was costly to make, and has met nothing that a later reader must hear of.
func (t *packetTable) save(input *demux.Input) {
	if !t.unsaved || !t.isSound() || t.damage.suspect != nil {
		return
	}
	costly := len(t.infos) >= Budget.CachedPackets || t.infos[len(t.infos)-1].Position >= Budget.CachedBytes
	path := t.cachePath(input)
	if !costly || path == "" || int64(len(bytesOf(t.infos))) > Budget.Cache/2 {
		return
	}
	header := cacheHeader{len(t.infos), t.scanner == nil, t.headers}
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	_ = storage.Write(context.Background(), path, "", func(to io.Writer) error {
		if err := gob.NewEncoder(to).Encode(header); err != nil {
			return err
		} else if _, err := to.Write(bytesOf(t.infos)); err != nil {
			return err
		}
		return binary.Write(to, binary.LittleEndian, header.sum(t.infos))
	})
	trimCache(filepath.Dir(path))
}

// trimCache removes the files that were used longest ago, until the rest fit the budget.
func trimCache(folder string) {
	entries, _ := os.ReadDir(folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		total += file.Size()
		if total > Budget.Cache {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
