package index

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/packed"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// cursor reads packets for a second time. Seeking is unreliable in most containers, so each packet is checked against its
// checksum. Where one differs, the cursor counts its way from the start of the file.
type cursor struct {
	reopen  func() (*libav.Demuxer, error)
	demuxer *libav.Demuxer
	// next is the number of the packet that the demuxer gives next.
	next int
	// sought is set while next relies on a seek having landed right, and lost once a seek has failed.
	sought, lost bool
}

// adopt takes ownership of a demuxer that is about to give the packet with that number.
func (c *cursor) adopt(demuxer *libav.Demuxer, next int) {
	if c.demuxer != nil {
		demuxer.Close()
		return
	}
	c.demuxer, c.next = demuxer, next
}

func (c *cursor) read(ctx context.Context, infos *packed.List[Packet], number int) (*libav.Packet, error) {
	target := infos.At(number)
	if c.demuxer == nil {
		if err := c.rewind(); err != nil {
			return nil, err
		}
	}
	if entry := c.entryToSeek(infos, number); entry > 0 {
		packet, err := c.seek(ctx, infos.At(entry))
		switch {
		case err != nil:
			c.close()
			return nil, err
		case packet == nil:
			c.lost = true
			c.close()
			return c.read(ctx, infos, number)
		}
		c.next = entry + 1
		if entry == number {
			return packet, nil
		}
		packet.Free()
	}
	if number < c.next {
		if err := c.rewind(); err != nil {
			return nil, err
		}
	}
	packet, err := c.advance(ctx, target, number)
	if errors.Is(err, demux.ErrChanged) && c.sought {
		c.lost = true
		c.close()
		return c.read(ctx, infos, number)
	}
	return packet, err
}

// entryToSeek returns the last entry up to a packet, or 0 if reading on or from the start is better than seeking there.
func (c *cursor) entryToSeek(infos *packed.List[Packet], number int) int {
	if c.lost || number == c.next {
		return 0
	}
	entry := number
	for entry > 0 && infos.At(entry).Picture.Entry == bitstream.NoEntry && (entry > c.next || number < c.next) {
		entry--
	}
	const maxReadOver = 1000 // packets, which is what counts where they are tiny
	near := number >= c.next && entry-c.next <= maxReadOver && infos.At(entry).Position-infos.At(c.next).Position <= Budget.ReadOver
	if near || infos.At(entry).Position < 0 {
		return 0
	}
	return entry
}

func (c *cursor) rewind() (err error) {
	c.close()
	c.demuxer, err = c.reopen()
	return err
}

// seek returns no packet and no error if it misses.
func (c *cursor) seek(ctx context.Context, target Packet) (*libav.Packet, error) {
	c.sought = true
	for going := c.demuxer.Seek(target.Label); going && ctx.Err() == nil; {
		packet, _, err := c.demuxer.Next()
		if err != nil {
			break
		}
		if packet.Position == target.Position && target.is(packet) {
			return packet, nil
		}
		going = packet.Position <= target.Position
		packet.Free()
	}
	return nil, ctx.Err()
}

func (c *cursor) advance(ctx context.Context, target Packet, number int) (*libav.Packet, error) {
	for ctx.Err() == nil {
		packet, _, err := c.demuxer.Next()
		if errors.Is(err, io.EOF) {
			err = demux.ErrChanged
		}
		if err != nil {
			return nil, err
		}
		c.next++
		if c.next > number && target.is(packet) {
			return packet, nil
		}
		packet.Free()
		if c.next > number {
			break
		}
	}
	return nil, cmp.Or(ctx.Err(), demux.ErrChanged)
}

func (r Packet) is(packet *libav.Packet) bool {
	if r.Unread {
		return packet.Position == r.Position && len(packet.Data()) == int(r.size)
	}
	return crc32.Checksum(packet.Data(), demux.Checksums) == r.checksum
}

func (c *cursor) close() {
	if c.demuxer != nil {
		c.demuxer.Close()
	}
	c.demuxer, c.next, c.sought = nil, 0, false
}
