package backend

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
)

// TuningVariable names the environment variable that overrides the defaults, as in "-spin -jpeg-states=4".
const TuningVariable = "FRAMEPIPE_GPU_TUNING"

// Tuning holds the settings whose best values only a run on a card can tell.
type Tuning struct {
	// JPEGStates is how many nvJPEG states work at once on a GPU. Much of an encode
	// blocks its thread, so one alone leaves the GPU idle.
	JPEGStates int
	// Spin makes a wait for the GPU spin a core instead of sleeping.
	Spin bool
	// Reconfigure lets an idle NVDEC decoder be resized for another input.
	Reconfigure bool
	// CPUJPEGBelow is the number of pixels under which auto gives a picture to libjpeg-turbo.
	CPUJPEGBelow int
}

// DefaultTuning holds unless the variable says otherwise.
var DefaultTuning = Tuning{JPEGStates: 8, Reconfigure: true}

// Tuned is the tuning of this process.
var Tuned, errTuning = ParseTuning(os.Getenv(TuningVariable))

// CheckTuning reports a mistake in the variable, which keeps every GPU from being opened.
func CheckTuning() error { return errTuning }

func (t *Tuning) flags() *flag.FlagSet {
	flags := flag.NewFlagSet(TuningVariable, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&t.JPEGStates, "jpeg-states", t.JPEGStates, "")
	flags.BoolVar(&t.Spin, "spin", t.Spin, "")
	flags.BoolVar(&t.Reconfigure, "reconfigure", t.Reconfigure, "")
	flags.IntVar(&t.CPUJPEGBelow, "cpu-jpeg-below", t.CPUJPEGBelow, "")
	return flags
}

// ParseTuning reads a value of the variable. With an error, it returns the defaults.
func ParseTuning(text string) (Tuning, error) {
	t := DefaultTuning
	flags := t.flags()
	err := flags.Parse(strings.Fields(text))
	switch {
	case err != nil:
	case flags.NArg() > 0:
		err = fmt.Errorf("%q is not a flag", flags.Arg(0))
	case t.JPEGStates < 1 || t.JPEGStates > 64:
		err = errors.New("jpeg-states must be from 1 to 64")
	default:
		return t, nil
	}
	return DefaultTuning, fmt.Errorf("%s is wrong: %w", TuningVariable, err)
}

// String returns the value of the variable that gives this tuning.
func (t Tuning) String() string {
	var words []string
	t.flags().VisitAll(func(f *flag.Flag) { words = append(words, fmt.Sprintf("-%s=%s", f.Name, f.Value)) })
	return strings.Join(words, " ")
}
