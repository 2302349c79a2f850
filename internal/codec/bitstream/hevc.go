package bitstream

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
)

// The types of HEVC's NAL units.
const (
	hevcRADLN         = 6
	hevcRASLN         = 8
	hevcRASLR         = 9
	hevcFirstIRAP     = 16
	hevcFirstIDR      = 19
	hevcCRA           = 21
	hevcLastVCL       = 31
	hevcVPS           = 32
	hevcSPS           = 33
	hevcPPS           = 34
	hevcEndOfSequence = 36
	hevcEndOfStream   = 37
	hevcSEI           = 39
	hevcDolbyVision   = 62
)

var errHidesPictures = errors.New("the video tells the decoder to leave pictures out")

type hevc struct {
	headers
	order OrderReader
	units [][]byte
	// topSubLayer is the highest temporal layer, to which no other one refers.
	topSubLayer byte
	// ended is set between an end of sequence and the next picture.
	ended bool
	// hides is set once a picture parameter set lets slices go unshown.
	hides bool
	// latest is the highest order count since the last key frame, once keyed is set.
	latest     int64
	keyed      bool
	references hevcReferences
}

func newHEVC(box []byte, order OrderReader) *hevc {
	h := &hevc{order: order, references: hevcReferences{settings: settingsByID[hevcSettings]{}}}
	var units [][]byte
	h.framing = hevcFraming(box)
	if h.framing != 0 {
		for arrays, rest := box[22], box[23:]; arrays > 0 && len(rest) >= 3; arrays-- {
			units, rest = sizedUnits(units, rest[3:], int(binary.BigEndian.Uint16(rest[1:])))
		}
	} else {
		units, _ = h.split(nil, box)
	}
	for _, unit := range units {
		_, _ = h.parameters(unit, false)
	}
	return h
}

func hevcFraming(box []byte) framing {
	if len(box) > 22 && (box[0] != 0 || box[1] != 0 || box[2] > 1) { // hvcC
		return framing(box[21]&3 + 1)
	}
	return 0
}

// hevcType returns a unit's type, or -1 for one that libavcodec passes over.
func hevcType(unit []byte) int {
	if len(unit) < 2 || unit[0]&1 != 0 || unit[1]>>3 != 0 { // nuh_layer_id
		return -1
	}
	return int(unit[0] >> 1 & 0x3f)
}

// hevcSlice reports whether a unit is a slice, and if so whether it opens a picture.
func hevcSlice(unit []byte) (isSlice, opens bool) {
	kind := hevcType(unit)
	isSlice = kind >= 0 && kind <= hevcCRA && len(unit) > 2
	return isSlice, isSlice && unit[2]&0x80 != 0
}

func (h *hevc) parameters(unit []byte, inBand bool) (found bool, err error) {
	kind := hevcType(unit)
	if kind < hevcVPS || kind > hevcPPS || len(unit) < 3 {
		return false, nil
	}
	switch kind {
	case hevcVPS:
		h.keep(videoSlots, uint32(unit[2]>>4), unit)
	case hevcSPS:
		h.topSubLayer = max(h.topSubLayer, unit[2]>>1&7)
		if err = h.sequence(unit, inBand); !h.settled {
			h.references.sequence = nil
			if s := readHEVCSequence(unit); s.plain && len(h.sequences) == 1 {
				h.references.sequence = s
			}
		} else if err != nil {
			h.references.sequence = nil
		}
	case hevcPPS:
		id, settings := readHEVCSettings(unit)
		h.keep(pictureSlots, id, unit)
		h.hides = h.hides || settings.hides
		h.references.settings.keep(id, settings, h.settled)
	}
	return true, err
}

func (h *hevc) Inspect(packet []byte) (p Picture, err error) {
	var regular, ordered, needed bool
	var count sliceCount
	changes, continues := h.changes, h.keyed && !h.ended
	h.units, regular = h.split(h.units[:0], packet)
	for _, unit := range h.units {
		isParameters, problem := h.parameters(unit, true)
		switch kind := hevcType(unit); {
		case len(unit) < 2 || unit[0]&0x80 != 0:
			regular = false
		case kind == hevcEndOfSequence || kind == hevcEndOfStream:
			h.ended, needed = true, true
		case kind == hevcSEI:
			_, problem = h.supplement(unit, 2)
		case kind >= 0 && kind <= hevcLastVCL:
			isSlice, opens := hevcSlice(unit)
			regular = regular && isSlice && (kind <= hevcRASLR || kind >= hevcFirstIRAP)
			count.add(opens)
			if opens && count.pictures == 1 {
				p, problem = h.picture(unit)
			}
		}
		needed, err = needed || isParameters, cmp.Or(err, problem)
	}
	p.Order, ordered = h.order()
	p.Disposable = p.Disposable && !needed
	p.Irregular = !regular || !ordered || !count.onePicture() || p.Leading && needed
	p.Optional = h.references.follow(&p, h.units) && !p.Key && !needed && h.changes == changes
	if !p.Irregular {
		p.Spliced = continues && p.Entry == Open && err == nil && (p.Order <= h.latest || h.references.lacksAll)
		if p.Key || p.Order > h.latest {
			h.latest, h.keyed = p.Order, h.keyed || p.Key
		}
	}
	h.settled = h.settled || count.pictures > 0 && h.sequences != nil
	return p, err
}

// picture describes a picture by its first slice.
func (h *hevc) picture(slice []byte) (p Picture, err error) {
	kind, subLayer := hevcType(slice), slice[1]&7-1
	p.Key, p.Leading = kind >= hevcFirstIRAP, kind == hevcRASLN || kind == hevcRASLR
	p.Disposable = !p.Key && kind%2 == 0 && subLayer >= h.topSubLayer
	idr := kind >= hevcFirstIDR && kind < hevcCRA
	if idr {
		p.Entry = Closed
	} else if p.Key {
		p.Entry = Open
	}
	// At a splice the pictures that still wait to be shown may be dropped.
	spliced := h.ended && !idr || p.Key && kind != hevcCRA && (!idr || slice[2]&0x40 != 0) // no_output_of_prior_pics_flag
	h.ended = false
	if h.hides || spliced && h.settled {
		err = errHidesPictures
	}
	return p, err
}

// MarkSplice turns a packet's CRA picture into a BLA picture, as a splicer should have. A decoder then shows all earlier
// pictures first, and drops the leading ones.
func MarkSplice(box, packet []byte) {
	units, _ := hevcFraming(box).split(nil, packet)
	for _, unit := range units {
		if isSlice, _ := hevcSlice(unit); isSlice && hevcType(unit) == hevcCRA {
			unit[0] = hevcFirstIRAP << 1
			unit[2] &^= 0x40 // no_output_of_prior_pics_flag
		}
	}
}

// HasDolbyColours reports whether an HEVC packet has the metadata of Dolby Vision's profile 5,
// whose samples are not YUV. A raw stream has no other sign of that.
func HasDolbyColours(box, packet []byte) bool {
	units, _ := hevcFraming(box).split(nil, packet)
	return slices.ContainsFunc(units, func(unit []byte) bool {
		if hevcType(unit) != hevcDolbyVision {
			return false
		}
		const prefix, mapping, fixedPoint = 25, 2, 0
		b := headerBits(unit[2:])
		if b.read(8) != prefix || b.read(6) != mapping {
			return false
		}
		b.skip(11) // rpu_format
		profile := b.read(4)
		b.skip(4) // vdr_rpu_level
		hasSequence := b.flag()
		b.skip(1)
		if b.read(2) == fixedPoint {
			b.golomb() // coefficient_log2_denom
		}
		b.skip(2) // vdr_rpu_normalized_idc
		fullRange := b.flag()
		return profile == 0 && hasSequence && fullRange
	})
}
