package rolling

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// sampleSize is that of a frame's two members, each a header and a block.
const sampleSize = 2048

func (c *camera) openShards(unit shard.Unit, samples int64, limits Limits) *Writer {
	return c.open(config{Location: "{shard}.tar", ShardSize: samples * sampleSize, Sample: unit, Limits: limits})
}

// writeClips gives a writer frames in clips of two.
func (c *camera) writeClips(w *Writer, first, last int64) {
	c.t.Helper()
	for index := first; index <= last; index++ {
		id := shot(index)
		id.Clip, id.Clipped = index/2, true
		c.writeFrame(w, id, true)
	}
}

// expectShard checks that a shard is whole, and holds those frames.
func (c *camera) expectShard(path string, indices ...int64) {
	c.t.Helper()
	data := fixtures.Read(c.t, c.folder, path)
	var got, want strings.Builder
	for archive := tar.NewReader(bytes.NewReader(data)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		check(c.t, err)
		if strings.HasSuffix(header.Name, ".jpg") {
			_, _ = io.Copy(&got, archive)
		}
	}
	for _, index := range indices {
		want.WriteString(content(index))
	}
	if got.String() != want.String() || !bytes.HasSuffix(data, shard.Trailer()) {
		c.t.Errorf("%s holds %s, want %s and a trailer", path, &got, &want)
	}
}

func TestLiveShardsTakeNoNumberThatIsInUse(t *testing.T) {
	c := newCamera(t, t.TempDir())
	c.plant(0, "4.tar")
	old, edited := c.openShards(shard.PerFrame, 2, Limits{}), c.openShards(shard.PerFrame, 2, Limits{})
	c.writeClips(old, 0, 0)
	c.writeClips(edited, 1, 3)
	c.plant(0, "7.tar", "8.tar")
	check(t, errors.Join(old.End(), edited.End()))
	c.await("4.tar", "5.tar", "6.tar", "7.tar", "8.tar", "9.tar")
	c.expectShard("5.tar", 0)
	c.expectShard("6.tar", 1, 2)
	c.expectShard("9.tar", 3)
}

func TestLiveShardsAreRetained(t *testing.T) {
	c := newCamera(t, t.TempDir())
	c.writeClips(c.openShards(shard.PerFrame, 1, Limits{Bytes: 2 * (sampleSize + shard.TrailerSize)}), 0, 4)
	c.await("3.tar", "4.tar")
}

func TestAFullDiskCostsOnlyTheSamplesThatMeetIt(t *testing.T) {
	c, full := newCamera(t, t.TempDir()), false
	c.Store.write = func(file *os.File, data []byte) (int, error) {
		if full {
			n, _ := file.Write(data[:len(data)/2])
			return n, syscall.ENOSPC
		}
		return file.Write(data)
	}
	w := c.openShards(shard.PerClip, 100, Limits{})
	c.writeClips(w, 0, 2)
	full = true
	c.writeClips(w, 3, 6)
	full = false
	c.writeClips(w, 7, 9)
	check(t, w.End())
	c.await("0.tar", "1.tar")
	c.expectShard("0.tar", 0, 1)
	c.expectShard("1.tar", 8, 9)
	c.expectWarnings("until there is room", "dropped meanwhile: 6")
	if c.Unwritten() != 6 || c.frames.Load() != 4 {
		t.Errorf("%d frames written, and %d dropped", c.frames.Load(), c.Unwritten())
	}
}

func TestAShardWhoseFolderIsDeletedCountsAsDropped(t *testing.T) {
	c := newCamera(t, t.TempDir()+"/out")
	w := c.openShards(shard.PerFrame, 2, Limits{})
	c.writeClips(w, 0, 0)
	check(t, os.RemoveAll(c.folder))
	c.writeClips(w, 1, 3)
	c.await("0.tar")
	c.expectShard("0.tar", 2, 3)
	if c.Unwritten() != 2 || c.frames.Load() != 2 {
		t.Errorf("%d frames written, and %d dropped", c.frames.Load(), c.Unwritten())
	}
}
