package describe

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/config/launch"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/property"
)

// LaunchInput is what a description plays. Its location may be empty.
type LaunchInput struct {
	Location, Name string
	Live           bool
}

// launchWriter gathers the words of a description.
type launchWriter struct {
	in       LaunchInput
	defaults []property.Value
	// A word is a pointer, since an element gets its name only when a later link refers to it.
	words []*string
	own   map[*config.Stage]*string
	names map[*config.Stage]string
	taken map[string]bool
	last  *config.Stage
	notes []string
}

// Launch returns a pipeline as one line that both gst-launch and the key launch take, and notes on what the user must still do.
func Launch(p *config.Pipeline, in LaunchInput) (description string, notes []string) {
	w := &launchWriter{
		in: in, defaults: play.SinkDefaults(in.Live, config.HasSeveralSinks(p.Stages)),
		own: map[*config.Stage]*string{}, names: map[*config.Stage]string{}, taken: map[string]bool{},
	}
	for stage := range p.All() {
		w.taken[stage.Name] = true
	}
	w.list(p.Stages)
	var words []string
	for _, word := range w.words {
		words = append(words, *word)
	}
	return strings.Join(words, " "), w.notes
}

func (w *launchWriter) write(words ...string) {
	for _, word := range words {
		w.words = append(w.words, &word)
	}
}

// list writes each link as a part of a chain if it can, and otherwise by name. The
// links to one stage keep their order, which decides the pads that they get.
func (w *launchWriter) list(stages []config.Stage) {
	outlets, written := config.CountOutlets(stages), make([]int, len(stages))
	for i := range stages {
		stage, links := &stages[i], stages[i].FedBy()
		for number := written[i]; number < len(links); number++ {
			link := links[number]
			if link.Back <= i {
				w.start(&stages[i-link.Back], stage, link.FromPad, w.isOpen(&stages[i-link.Back]))
			}
			if link.ToPad != "" || number < len(links)-1 {
				w.write(w.refer(stage, link.ToPad))
			}
		}
		w.element(stage)
		for _, branch := range stage.Branches {
			w.write(w.refer(stage, ""), "!", "queue", "!")
			w.list(branch)
		}
		// A chain that joins a later stage ends in that stage's name.
		for j := i + 2; j < len(stages) && outlets[i] == 1; j++ {
			if pending := stages[j].FedBy()[written[j]:]; len(pending) > 0 && pending[0].Back == j-i {
				w.start(stage, &stages[j], pending[0].FromPad, true)
				w.write(w.refer(&stages[j], pending[0].ToPad))
				written[j]++
			}
		}
	}
}

// isOpen reports whether the description so far ends with a stage.
func (w *launchWriter) isOpen(stage *config.Stage) bool {
	return w.words[len(w.words)-1] == w.own[stage]
}

// start writes a link up to where it names its end.
func (w *launchWriter) start(from, to *config.Stage, pad string, isOpen bool) {
	if !isOpen || pad != "" {
		w.write(w.refer(from, pad))
	}
	w.write("!")
	if play.NeedsQueue(from, to) {
		w.write("queue", "!")
	}
}

// refer returns a reference to a stage's pad, and gives the stage a name if it has none that will do.
func (w *launchWriter) refer(stage *config.Stage, pad string) string {
	if w.names[stage] == "" {
		name := stage.Name
		for number := 1; !launch.CanRefer(name) || name != stage.Name && w.taken[name]; number++ {
			name = fmt.Sprintf("%s-%d", stage.Element.Name, number)
		}
		w.names[stage], w.taken[name] = name, true
		if word := w.own[stage]; word != nil {
			*word = w.spell(stage)
		}
	}
	return w.names[stage] + "." + pad
}

func (w *launchWriter) element(stage *config.Stage) {
	if stage.Element.Name == config.Caps && w.last != nil && w.last.Element.Name == config.Caps {
		w.refer(stage, "") // GStreamer takes no two bare caps in a row, and a name makes it an element.
	}
	word := w.spell(stage)
	w.last = stage
	w.own[stage], w.words = &word, append(w.words, &word)
}

// capsType matches the types that GStreamer can tell from the values.
var capsType = regexp.MustCompile(`=\((?:int\)(-?\d+)|fraction\)(\d+/\d+)|string\)((?:[A-Z]{2}|[A-Z]\d)\w+))(,|$)`)

func (w *launchWriter) spell(stage *config.Stage) string {
	name := w.names[stage]
	if name == "" && stage.IsNamed() {
		name = stage.Name
	}
	if stage.Element.Name == config.Caps && name == "" {
		if caps := strings.ReplaceAll(capsType.ReplaceAllString(stage.Value(config.Caps), "=$1$2$3$4"), ", ", ","); launch.IsPlain(caps) && strings.Contains(caps, "/") {
			return caps
		}
	}
	words := []string{stage.Element.Factory}
	if name != "" {
		words = append(words, "name="+launch.Quote(name))
	}
	for _, value := range w.values(stage) {
		words = append(words, value.Name+"="+launch.Quote(value.Text))
	}
	return strings.Join(words, " ")
}

// values returns a stage's own, and those that the runner would add.
func (w *launchWriter) values(stage *config.Stage) (values []property.Value) {
	if stage.ReadsInputs() && w.in.Location != "" {
		values = append(values, property.Value{Name: property.SourceLocation, Text: address.Redact(w.in.Location)})
		w.noteHidden(stage, values[0], w.in.Location)
		if w.in.Name != address.Name(w.in.Location) {
			values = append(values, property.Value{Name: property.SourceName, Text: w.in.Name})
		}
	}
	for _, value := range stage.Shown() {
		w.noteHidden(stage, value, stage.Written(value.Name))
		if value.Name == "location" && value.Text == stage.Value(value.Name) {
			value.Text = w.location(stage)
		}
		values = append(values, value)
	}
	for _, value := range w.defaults {
		if _, has := stage.Element.Property(value.Name); stage.IsSink() && (has || stage.WritesFrames()) && !stage.Sets(value.Name) {
			values = append(values, value)
		}
	}
	return values
}

// location fills in the fields that a stock sink does not know.
func (w *launchWriter) location(stage *config.Stage) string {
	files, now := stage.Recording(w.in.Name), time.Now()
	if files == nil || w.in.Name == "" {
		return stage.Value("location")
	}
	path, err := files.Path(0, now)
	location := path
	if err == nil && stage.Element.Factory != config.FileSink {
		// The runner dates each file, but here all have the same date and would replace each other.
		if location, err = files.Printf(now); files.IsDated() && !files.IsNumbered() {
			location = strings.TrimSuffix(location, filepath.Ext(location)) + "-%05d" + filepath.Ext(location)
		}
	}
	if err != nil {
		return stage.Value("location")
	}
	if folder := filepath.Dir(path); folder != "." {
		w.note(fmt.Sprintf("gst-launch does not make %s's folder %s", stage.Name, folder))
	}
	return location
}

func (w *launchWriter) noteHidden(stage *config.Stage, shown property.Value, whole string) {
	if shown.Text != whole {
		w.note(fmt.Sprintf("a secret in %s's %s is written as %s; put it back", stage.Name, shown.Name, address.Hidden))
	}
}

func (w *launchWriter) note(text string) {
	if !slices.Contains(w.notes, text) {
		w.notes = append(w.notes, text)
	}
}
