package output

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

type liveTar struct {
	*Shards
	c      *camera
	frames int64
}

func (c *camera) openShards(unit shard.Unit, samples int64, limits Limits) *liveTar {
	l := &liveTar{c: c}
	l.Shards = c.open(Output{Location: "{shard}.tar", Limits: limits}).Shards(shard.Recipe{Unit: unit}, samples*sampleSize, func(frames, _ int64) { l.frames += frames })
	return l
}

// write gives frames in clips of two.
func (l *liveTar) write(first, last int64) {
	l.c.t.Helper()
	for index := first; index <= last; index++ {
		f := shard.Frame{Identity: shot(index), Extension: ".jpg", Data: []byte(content(index))}
		f.Clip, f.Clipped = index/2, true
		check(l.c.t, l.Write(f))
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
		} else if check(c.t, err); strings.HasSuffix(header.Name, ".jpg") {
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
	old.write(0, 0)
	edited.write(1, 3)
	c.plant(0, "7.tar", "8.tar")
	check(t, errors.Join(old.End(), edited.End()))
	c.await("4.tar", "5.tar", "6.tar", "7.tar", "8.tar", "9.tar")
	c.expectShard("5.tar", 0)
	c.expectShard("6.tar", 1, 2)
	c.expectShard("9.tar", 3)
}

func TestLiveShardsAreRetained(t *testing.T) {
	c := newCamera(t, t.TempDir())
	c.openShards(shard.PerFrame, 1, Limits{Bytes: 2 * (sampleSize + shard.TrailerSize)}).write(0, 4)
	c.await("3.tar", "4.tar")
}

func TestAFullDiskCostsOnlyTheSamplesThatMeetIt(t *testing.T) {
	c, full := newCamera(t, t.TempDir()), false
	c.disk.write = func(file *os.File, data []byte) (int, error) {
		if full {
			n, _ := file.Write(data[:len(data)/2])
			return n, syscall.ENOSPC
		}
		return file.Write(data)
	}
	l := c.openShards(shard.PerClip, 100, Limits{})
	l.write(0, 2)
	full = true
	l.write(3, 6)
	full = false
	l.write(7, 9)
	check(t, l.End())
	c.await("0.tar", "1.tar")
	c.expectShard("0.tar", 0, 1)
	c.expectShard("1.tar", 8, 9)
	if c.expectWarnings("until there is room", "dropped meanwhile: 6"); c.Unwritten() != 6 || l.frames != 4 {
		t.Errorf("%d frames written, and %d dropped", l.frames, c.Unwritten())
	}
}

func TestAShardWhoseFolderIsDeletedCountsAsDropped(t *testing.T) {
	c := newCamera(t, t.TempDir()+"/out")
	l := c.openShards(shard.PerFrame, 2, Limits{})
	l.write(0, 0)
	check(t, os.RemoveAll(c.folder))
	l.write(1, 3)
	c.await("0.tar")
	if c.expectShard("0.tar", 2, 3); c.Unwritten() != 2 || l.frames != 2 {
		t.Errorf("%d frames written, and %d dropped", l.frames, c.Unwritten())
	}
}
