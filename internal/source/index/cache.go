package index

import (
	"bufio"
	"cmp"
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
	"github.com/framepipe/framepipe/internal/packed"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/version"
)

// The packet table of a large file is kept in the user's cache folder, so that the file is scanned only once. A cache file
// is named by the input's version and has a checksum, and every packet that is decoded is checked against the table.
// Any failure of the cache only costs a scan.

// cacheFormat must change whenever Packet, or what package bitstream finds in a packet, changes within a release.
const cacheFormat = 3

const packetSize, cacheBuffer = int64(unsafe.Sizeof(Packet{})), 64 << 10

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
	key := sha256.Sum256(fmt.Appendln(nil, cacheFormat, version.Number, libav.Version(), runtime.GOARCH, packetSize, t.stream.Number, input.Version))
	return filepath.Join(folder, "framepipe", "index", hex.EncodeToString(key[:16]))
}

func bytesOf(r *Packet) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(r)), packetSize) }

// restore replaces the table by the cached one, if that has more packets and begins with the same.
func (t *packetTable) restore(ctx context.Context, input *demux.Input) error {
	if _, err := t.reach(ctx, 0); err != nil || t.complete {
		return err
	}
	path := t.cachePath(input)
	header, infos := readCache(path)
	if t.isStartOf(&infos) {
		t.adopt(infos, header.Headers, header.Complete)
		_ = os.Chtimes(path, time.Time{}, time.Now())
	}
	return nil
}

// isStartOf reports whether another table has more packets, and begins with the same.
func (t *packetTable) isStartOf(infos *packed.List[Packet]) bool {
	if infos.Len() <= t.infos.Len() {
		return false
	}
	for number, r := range t.infos.All() {
		if other := infos.At(number); other.Unread && !r.bearsOut(other) || !other.Unread && (other.checksum != r.checksum || other.Label != r.Label) {
			return false
		}
	}
	return true
}

// adopt replaces the table by a longer one, which may be complete.
func (t *packetTable) adopt(infos packed.List[Packet], headers []headerChange, complete bool) {
	t.infos, t.headers, t.cached, t.unsaved = infos, headers, infos.Len(), false
	t.complete = complete
	t.pauseScan()
}

// canBeReused reports whether the table has met nothing that a later reader must hear of.
func (t *packetTable) canBeReused() bool { return t.isSound() && t.damage.suspect == nil && !t.stale }

// readCache returns no packets if the file is missing or not whole.
func readCache(path string) (header cacheHeader, none packed.List[Packet]) {
	file, err := os.Open(path)
	if err != nil {
		return header, none
	}
	defer func() { _ = file.Close() }()
	from := bufio.NewReaderSize(io.LimitReader(file, Budget.Cache), cacheBuffer)
	if gob.NewDecoder(from).Decode(&header) != nil {
		return header, none
	}
	var infos packed.List[Packet]
	var r Packet
	sum := header.sum()
	for range header.Packets {
		if _, err := io.ReadFull(from, bytesOf(&r)); err != nil {
			return header, none
		}
		sum = crc32.Update(sum, demux.Checksums, bytesOf(&r))
		infos.Append(r)
	}
	var stored uint32
	if binary.Read(from, binary.LittleEndian, &stored) != nil || stored != sum {
		return header, none
	}
	return header, infos
}

func writeCache(file io.Writer, header cacheHeader, infos *packed.List[Packet]) error {
	to, sum := bufio.NewWriterSize(file, cacheBuffer), header.sum()
	if err := gob.NewEncoder(to).Encode(header); err != nil {
		return err
	}
	var r Packet
	for _, r = range infos.All() {
		sum = crc32.Update(sum, demux.Checksums, bytesOf(&r))
		_, _ = to.Write(bytesOf(&r)) // Flush reports a failure
	}
	return cmp.Or(binary.Write(to, binary.LittleEndian, sum), to.Flush())
}

func (h cacheHeader) sum() uint32 { return crc32.Checksum(fmt.Append(nil, h), demux.Checksums) }

// save caches the table if it has grown, and was costly to make.
func (t *packetTable) save(input *demux.Input) {
	if !t.unsaved || !t.canBeReused() {
		return
	}
	costly := t.infos.Len() >= Budget.CachedPackets || t.infos.At(t.infos.Len()-1).Position >= Budget.CachedBytes
	path := t.cachePath(input)
	if !costly || path == "" || int64(t.infos.Len())*packetSize > Budget.Cache/2 {
		return
	}
	header := cacheHeader{t.infos.Len(), t.complete, t.headers}
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	_ = storage.Write(context.Background(), path, "", func(to io.Writer) error { return writeCache(to, header, &t.infos) })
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
