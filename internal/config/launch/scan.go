package launch

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

type kind int

const (
	end kind = iota
	word
	assignment
	// reference is NAME. or NAME.PAD, and pad is .PAD by itself.
	reference
	pad
	link
	filter
)

type token struct {
	kind kind
	at   int
	// name is that of an element or a property. value is a property's, a pad's name or caps.
	name, value string
	valueAt     int
}

// scanner cuts a description into tokens. Beyond what GStreamer takes, it allows what the shell would
// have removed from a pasted line: single quotes, quotes around caps, and a backslash at a line's end.
type scanner struct {
	text string
	at   int
	// afterLink is set where caps may stand.
	afterLink bool
}

const identifier = `[[:alnum:]_][[:alnum:]_%:-]*`

var (
	blank          = regexp.MustCompile(`^(?:[[:space:]]|\\\r?\n|\\ +(?:\n|$))*`)
	assignmentForm = regexp.MustCompile(`^(` + identifier + `)[[:space:]]*=[[:space:]]*`)
	referenceForm  = regexp.MustCompile(`^(` + identifier + `)?\.(` + identifier + `)?`)
	wordForm       = regexp.MustCompile(`^` + identifier)
	plainName      = regexp.MustCompile(`^` + identifier + `$`)
	capsForm       = regexp.MustCompile(`^["']?[[:alnum:]-]+/[[:alnum:]-]`)
	urlForm        = regexp.MustCompile(`^(?:[[:alpha:]][[:alnum:]+.-]*:/|\.*)/`)
	commandForm    = regexp.MustCompile(`^(?:gst-launch|-)`)
	// A variable's name may have a space in it.
	bareValue   = regexp.MustCompile(`^(?:\$\{[[:alnum:]_.: -]*\}|\\[^\r\n]|[^[:space:]\\])*`)
	quotedValue = regexp.MustCompile(`^(?s:"(?:\\.|[^"\\])*"|'[^']*')`)
	bareCaps    = regexp.MustCompile(`^(?s:\\.|[^!\\])*`)
	fromShell   = strings.NewReplacer(`\\`, `\\`, `\(`, "(", `\)`, ")", "\\\n", " ", "\n", " ")
)

// take moves past what a form matches here, and returns its groups, or nil.
func (s *scanner) take(form *regexp.Regexp) []string {
	groups := form.FindStringSubmatch(s.text[s.at:])
	if groups != nil {
		s.at += len(groups[0])
	}
	return groups
}

func (s *scanner) next() (t token, err *Error) {
	s.take(blank)
	t.at = s.at
	rest, afterLink := s.text[s.at:], s.afterLink
	s.afterLink = strings.HasPrefix(rest, "!")
	switch {
	case rest == "":
	case s.afterLink:
		t.kind = link
		s.at++
	case afterLink && capsForm.MatchString(rest):
		t.kind = filter
		t.value, err = s.caps()
	case commandForm.MatchString(rest):
		err = errorAt(t.at, "launch takes only the description; leave out gst-launch-1.0 and its options")
	case urlForm.MatchString(rest):
		err = errorAt(t.at, "a URL or a path cannot stand for an element; name one, as in nvdecsrc location=URL")
	case capsForm.MatchString(rest):
		err = errorAt(t.at, "caps stand between two links; put ! before and after them")
	case assignmentForm.MatchString(rest):
		t.kind, t.name = assignment, s.take(assignmentForm)[1]
		t.valueAt = s.at
		t.value, err = s.value(t.name)
	case len(referenceForm.FindString(rest)) > len("."):
		groups := s.take(referenceForm)
		t.kind, t.name, t.value = reference, groups[1], groups[2]
		if t.name == "" {
			t.kind = pad
		}
	case wordForm.MatchString(rest):
		t.kind, t.name = word, s.take(wordForm)[0]
	default:
		err = unexpected(t.at, rest)
	}
	return t, err
}

func unexpected(at int, rest string) *Error {
	switch r, _ := utf8.DecodeRuneInString(rest); r {
	case '(', ')', '{', '}':
		return errorAt(at, "bins in brackets are not supported; write their elements without the brackets")
	case ':':
		return errorAt(at, "linking all pads with : is not supported; link each with !")
	case ',':
		return errorAt(at, "lists of pads are not supported; write a link for each pad")
	case '@':
		return errorAt(at, "presets are not supported; set their properties")
	case '$':
		return errorAt(at, "a variable can only stand in a value, as in fps=${rate} or capsfilter caps=${caps}")
	case '#':
		return errorAt(at, "a description has no comments; move this one above the key launch")
	default:
		return errorAt(at, "%q cannot start an element, a property or a link; put quotes around a value that has spaces", r)
	}
}

func (s *scanner) startsQuote() bool {
	return s.at < len(s.text) && strings.ContainsRune(`"'`, rune(s.text[s.at]))
}

// quoted returns the text between the quotes that start here.
func (s *scanner) quoted() (string, *Error) {
	groups := s.take(quotedValue)
	if groups == nil {
		return "", errorAt(s.at, "this quote is never closed; add the other one")
	}
	return groups[0][1 : len(groups[0])-1], nil
}

func (s *scanner) value(name string) (string, *Error) {
	start := s.at
	if !s.startsQuote() {
		text := s.take(bareValue)[0]
		if text == "" || text == "!" {
			return "", errorAt(start, `%s has no value; write %[1]s="" for an empty one`, name)
		}
		return unescape(text), nil
	}
	text, err := s.quoted()
	if rest := s.take(bareValue)[0]; err == nil && rest != "" {
		err = errorAt(s.at-len(rest), "the value of %s goes on after its quotes; put them around all of it, and a space after them", name)
	}
	if s.text[start] == '\'' {
		return text, err
	}
	return unescape(text), err
}

// unescape takes out the backslashes. Like GStreamer, it leaves those that are between inner quotes.
func unescape(text string) string {
	var out []byte
	inQuotes := false
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\' && !inQuotes && i+1 < len(text):
			i++
			if strings.HasPrefix(text[i:], "${") || text[i] == '{' && len(out) > 0 && out[len(out)-1] == '$' {
				out = append(out, '$')
			}
		case text[i] == '"' && (!inQuotes || text[i-1] != '\\'):
			inQuotes = !inQuotes
		}
		out = append(out, text[i])
	}
	return string(out)
}

func (s *scanner) caps() (text string, err *Error) {
	if s.startsQuote() {
		text, err = s.quoted()
	} else {
		text = s.take(bareCaps)[0]
	}
	return strings.TrimSpace(fromShell.Replace(text)), err
}
