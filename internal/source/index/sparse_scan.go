package index

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// scanSparse is scan for a file that is read sparsely.
func (t *packetTable) scanSparse() error {
	if t.sparseRead.failure == nil {
		t.sparseRead.failure = t.scanListed()
	}
	return t.sparseRead.failure
}

func (t *packetTable) scanListed() error {
	e, number := t.sparseRead, len(t.infos)
	if number == len(e.sampleTable) {
		if t.infos[number-1].Unread {
			t.endScan()
		} else if err := t.scan(); err != nil || t.scanner != nil {
			return cmp.Or(err, ErrSampleTable)
		}
		return nil
	}
	g, listed := e.gops[e.gopOf(number)], e.sampleTable[number]
	if !g.read {
		t.infos = append(t.infos, e.guessed[number:g.end]...)
		return nil
	}
	packet, damage, err := t.nextListed(listed, number > 0 && t.infos[number-1].Unread)
	if err != nil {
		return err
	}
	sound := damage == nil && !packet.Corrupt && len(packet.Data()) == listed.Size
	r := t.describe(packet, !sound)
	t.infos = append(t.infos, r)
	if g.kept && number < g.needed || number < timestampLookahead {
		e.kept[number] = packet
	} else {
		packet.Free()
	}
	if number == 0 {
		e.headers = t.inspector.Carried()
	}
	labelled := r.Position == listed.Position && r.Shown == listed.Shown && r.Hidden == listed.Hidden
	// An orientation may last into the GOPs after it, and end in one that is not read.
	if !labelled || r.orientation.Stated || r.Picture.Irregular || (r.Picture.Entry != bitstream.NoEntry) != listed.Key || !bytes.Equal(e.headers, t.inspector.Carried()) {
		return ErrSampleTable
	}
	return nil
}

// nextListed reads the packet that should be the listed one, after a seek if it is far.
func (t *packetTable) nextListed(listed libav.Sample, far bool) (packet *libav.Packet, damage, err error) {
	if far && !t.scanner.Seek(listed.Label) {
		return nil, nil, ErrSampleTable
	}
	for {
		if packet, damage, err = t.scanner.Next(); errors.Is(err, io.EOF) {
			return nil, nil, ErrSampleTable
		} else if err != nil || !far || packet.Position >= listed.Position {
			return packet, damage, err
		}
		packet.Free()
	}
}
