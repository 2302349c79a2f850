package decode

import (
	"errors"
	"fmt"
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

const (
	// damageWarningGap is the least time between two warnings of damage.
	damageWarningGap = 10 * time.Minute
	// maxTries is how many key frames in a row may fail before that is taken for the rule.
	maxTries = 3
)

// faults is what a player remembers of damage.
type faults struct {
	warned time.Time
	// unreported counts the damage since then.
	unreported int
	// falseStarts counts the damage before a session's first frame, and inARow the passes
	// that failed since the last frame.
	falseStarts, inARow int
}

// tolerates notes damage, and reports whether decoding goes on through it.
func (p *player) tolerates(damage error) bool {
	// A camera is often joined in the middle of a picture. Some have a flaw in every one.
	if p.given == 0 && p.session.pace == byCamera && p.faults.falseStarts < maxTries {
		p.faults.falseStarts++
		return false
	}
	strict := p.shared.tuning.Load().Strict
	p.noteDamage(damage, strict)
	return !strict
}

func (p *player) noteDamage(damage error, withheld bool) {
	f := &p.faults
	if !f.warned.IsZero() && time.Since(f.warned) < damageWarningGap {
		f.unreported++
		return
	}
	text := atFrame(damage, p.timeline.index).Error()
	if f.unreported > 0 {
		text += fmt.Sprintf(", and %d times since the last warning", f.unreported)
	}
	if withheld {
		text += "; frames are left out until the next key frame"
	} else {
		text += "; it was concealed"
	}
	f.warned, f.unreported = time.Now(), 0
	p.shared.say(Listener.Warn, text)
}

// abandon gives up the frames before the next entry.
func (p *player) abandon() {
	p.stopPass()
	p.skimming = false
	p.lose(p.backlog.forget(min(1, len(p.backlog.units))))
}

// recover deals with a decoder's error, or returns it if there is no going on.
func (p *player) recover(cause error) error {
	fault, onGPU := errors.AsType[gpuFault](cause)
	if !onGPU && errors.Is(cause, libav.ErrDamaged) {
		if !p.tolerates(cause) {
			p.abandon()
		}
		return nil
	}
	// Over months every camera sends some damage, which is no reason to leave the GPU or to fail.
	damaged := isHardwareDamage(cause) || p.backlog.isTainted()
	// Nor is one bad JPEG picture, whatever the pace: a camera's snapshots are played as a looped file.
	lenient := p.session.pace == byCamera || onGPU && p.session.stream.Codec == JPEGCodec
	if p.faults.inARow++; lenient && (damaged || !onGPU) && p.faults.inARow <= maxTries {
		p.noteDamage(cause, true)
		p.abandon()
		return nil
	} else if !onGPU {
		return cause
	}
	p.stopPass()
	p.closeDecoders()
	p.skimming, p.faults.inARow = false, 0
	return p.stage.LeaveGPU(fault.error)
}
