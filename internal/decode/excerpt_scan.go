package decode

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// scanExcerpt is scan for a tape that has an excerpt.
func (t *tape) scanExcerpt() error {
	if t.excerpt.failure == nil {
		t.excerpt.failure = t.scanListed()
	}
	return t.excerpt.failure
}

func (t *tape) scanListed() error {
	e, number := t.excerpt, len(t.records)
	if number == len(e.table) {
		if t.records[number-1].unread {
			t.endScan()
		} else if err := t.scan(); err != nil || t.scanner != nil {
			return cmp.Or(err, errTable)
		}
		return nil
	}
	g, listed := e.gops[e.gopOf(number)], e.table[number]
	if !g.read {
		t.records = append(t.records, e.guessed[number:g.end]...)
		return nil
	}
	packet, damage, err := t.nextListed(listed, number > 0 && t.records[number-1].unread)
	if err != nil {
		return err
	}
	sound := damage == nil && !packet.Corrupt && len(packet.Data()) == listed.Size
	r := t.describe(packet, !sound)
	if t.records = append(t.records, r); g.kept && number < g.needed || number < stampLookahead {
		e.kept[number] = packet
	} else {
		packet.Free()
	}
	if number == 0 {
		e.headers = t.inspector.Carried()
	}
	labelled := r.Position == listed.Position && r.Shown == listed.Shown && r.Hidden == listed.Hidden
	// An orientation may last into the GOPs after it, and end in one that is not read.
	if !labelled || r.turn.Stated || r.picture.Irregular || (r.picture.Entry != bitstream.NoEntry) != listed.Key || !bytes.Equal(e.headers, t.inspector.Carried()) {
		return errTable
	}
	return nil
}

// nextListed reads the packet that should be the listed one, after a seek if it is far.
func (t *tape) nextListed(listed libav.Sample, far bool) (packet *libav.Packet, damage, err error) {
	if far && !t.scanner.Seek(listed.Label) {
		return nil, nil, errTable
	}
	for {
		if packet, damage, err = t.scanner.Next(); errors.Is(err, io.EOF) {
			return nil, nil, errTable
		} else if err != nil || !far || packet.Position >= listed.Position {
			return packet, damage, err
		}
		packet.Free()
	}
}
