package bitstream

import "slices"

// hevcReferences follows the decoder's buffer (HEVC, 8.3.1 and 8.3.2). Each picture names all that
// the buffer is to hold, and is taken to use all of it. A stream of only the pictures that are
// used then lacks no reference, and no decoder has to make one up.
type hevcReferences struct {
	// sequence is nil unless the stream has just one, of a kind that can be followed.
	sequence *hevcSequence
	settings settingsByID[hevcSettings]
	// buffer lacks the pictures from before a doubt.
	buffer []reference
	// anchors are the last pictures, since a key frame or a doubt, from which a decoder may
	// take the high bits of a later one's order count. The newest is the last.
	anchors []reference
	packets int
	// whole is set while there has been no doubt since a key frame. lacksAll is set if
	// the last picture names references, and it is sure that none of them has come.
	whole, lacksAll bool
}

const maxAnchors = 64

// follow fills in what the next packet's picture uses, and reports whether that is known.
func (r *hevcReferences) follow(p *Picture, units [][]byte) bool {
	r.packets++
	slice := firstSliceOfOneLayer(units)
	plain := !p.Irregular && r.sequence != nil && slice != nil
	var room [maxReferences]int64
	var set []int64
	if plain && p.Entry != Closed {
		set, plain = r.sequence.readSlice(slice, p.Order, r.settings, room[:0])
	}
	if !plain {
		r.buffer, r.anchors, r.whole, r.lacksAll = r.buffer[:0], r.anchors[:0], false, false
		return false
	}
	r.buffer = slices.DeleteFunc(r.buffer, func(f reference) bool { return f.order == p.Order || !slices.Contains(set, f.order-p.Order) })
	r.lacksAll, r.whole = r.whole && len(set) > 0 && len(r.buffer) == 0, r.whole || p.Key
	var used Earlier
	for _, f := range r.buffer {
		used |= only(r.packets - f.packet)
	}
	known := len(r.buffer) == len(set) && (p.Entry == Closed || len(r.anchors) > 0)
	if known && p.Entry != Closed && !r.countsAlike(p.Order) {
		used |= only(r.packets - r.anchors[len(r.anchors)-1].packet)
	}
	if known {
		p.Unused = ^used
	}
	r.add(p, slice)
	return known
}

func firstSliceOfOneLayer(units [][]byte) (first []byte) {
	for _, unit := range units {
		if hevcType(unit) < 0 {
			return nil
		} else if _, opens := hevcSlice(unit); opens {
			first = unit
		}
	}
	return first
}

// countsAlike reports whether an order count comes out the same whichever anchors are left
// out. Those in the buffer are used, and so are not.
func (r *hevcReferences) countsAlike(order int64) bool {
	reach := int64(1) << (r.sequence.orderBits - 1)
	for _, anchor := range slices.Backward(r.anchors) {
		if max(order-anchor.order, anchor.order-order) >= reach {
			return false
		} else if slices.Contains(r.buffer, anchor) {
			return true
		}
	}
	return false
}

func (r *hevcReferences) add(p *Picture, slice []byte) {
	current := reference{packet: r.packets, order: p.Order}
	r.buffer = append(r.buffer, current)
	if p.Key {
		r.anchors = r.anchors[:0]
	} else if len(r.anchors) == maxAnchors {
		r.anchors = slices.Delete(r.anchors, 0, maxAnchors/2)
	}
	// prevTid0Pic is of the lowest layer, and neither a leading picture nor of a non-reference type.
	if kind := hevcType(slice); slice[1]&7 == 1 && (p.Key || kind < hevcRADLN && kind%2 == 1) {
		r.anchors = append(r.anchors, current)
	}
}
