package feed

import (
	"errors"
	"fmt"
	"time"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

const (
	// damageWarningGap is the least time between two warnings of damage.
	damageWarningGap = 10 * time.Minute
	// maxTries is how many key frames in a row may fail before the fault counts as permanent.
	maxTries = 3
)

// damageLog is what a decoder remembers of damage.
type damageLog struct {
	warned time.Time
	// unreported counts the damage since then.
	unreported int
	// falseStarts counts the damage before a session's first frame, and inARow the passes
	// that failed since the last frame.
	falseStarts, inARow int
}

// tolerates notes damage, and reports whether decoding goes on through it.
func (d *Decoder[T]) tolerates(damage error) bool {
	// A camera is often joined in the middle of a picture. Some have a flaw in every one.
	if !d.gave && d.session.Camera && d.damageLog.falseStarts < maxTries {
		d.damageLog.falseStarts++
		return false
	}
	strict := d.host.Settings().DropDamaged
	d.NoteDamage(damage, strict)
	return !strict
}

// NoteDamage warns of damage, unless it has done so lately. With withheld, it says that frames are left out.
func (d *Decoder[T]) NoteDamage(damage error, withheld bool) {
	f := &d.damageLog
	if !f.warned.IsZero() && time.Since(f.warned) < damageWarningGap {
		f.unreported++
		return
	}
	text := codec.AtFrame(damage, d.host.Index()).Error()
	if f.unreported > 0 {
		text += fmt.Sprintf(", and %d times since the last warning", f.unreported)
	}
	if withheld {
		text += "; frames are left out until the next key frame"
	} else {
		text += "; it was concealed"
	}
	f.warned, f.unreported = time.Now(), 0
	d.host.Warn(text)
}

// abandon drops the frames up to the next key frame.
func (d *Decoder[T]) abandon() {
	d.stopPass()
	d.keysOnly = false
	d.lose(d.backlog.forget(min(1, len(d.backlog.units))))
}

// recover deals with a decoder's error, or returns it if there is no going on.
func (d *Decoder[T]) recover(cause error) error {
	fault, onGPU := errors.AsType[codec.GPUError](cause)
	if !onGPU && errors.Is(cause, libav.ErrDamaged) {
		if !d.tolerates(cause) {
			d.abandon()
		}
		return nil
	}
	// Over months every camera sends some damage, which is no reason to leave the GPU or to fail.
	damaged := codec.IsDamage(cause) || d.backlog.hasDamage()
	// Neither is one bad JPEG picture in a file, since a camera's snapshots are played as a looped file.
	lenient := d.session.Camera || onGPU && d.session.Stream.Codec == codec.JPEG
	d.damageLog.inARow++
	if lenient && (damaged || !onGPU) && d.damageLog.inARow <= maxTries {
		d.NoteDamage(cause, true)
		d.abandon()
		return nil
	} else if !onGPU {
		return cause
	}
	d.stopPass()
	d.closeDecoders()
	d.keysOnly, d.damageLog.inARow = false, 0
	return d.stage.LeaveGPU(fault.Err)
}
