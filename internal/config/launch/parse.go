package launch

import (
	"fmt"
	"maps"
	"slices"

	"github.com/framepipe/framepipe/internal/config/document"
)

// node is an element with the links that enter and leave it.
type node struct {
	Element
	in, out []*edge
}

// edge is a link as it is written.
type edge struct{ from, to terminal }

// terminal is one end of a link. A reference has a name, and no node until the whole description is read.
type terminal struct {
	node      *node
	name, pad string
	at        int
}

type parser struct {
	scanner
	token token
	limit int
	nodes []*node
	edges []*edge
}

func (p *parser) advance() (err *Error) {
	p.token, err = p.next()
	return err
}

func (p *parser) parse() *Error {
	err := p.advance()
	for err == nil && p.token.kind != end {
		err = p.chain()
	}
	return err
}

// chain reads elements and references for as long as links join them.
func (p *parser) chain() *Error {
	var from *terminal
	for {
		starts := p.token
		in, out, err := p.part(from != nil)
		if err != nil {
			return err
		}
		if from != nil {
			p.edges = append(p.edges, &edge{*from, in})
		}
		switch linked := p.token.kind == link; {
		case !linked && starts.kind == filter:
			return errorAt(starts.at, "these caps lead nowhere; put ! and an element after them")
		case !linked && out.node == nil && from == nil:
			return errorAt(starts.at, "%s. is linked to nothing; put ! before or after it", out.name)
		case !linked && out.node != nil && out.pad != "":
			return errorAt(out.at, "the pad %s is linked to nothing; put ! after it", out.pad)
		case !linked:
			return nil
		case out.node == nil && from != nil:
			return errorAt(p.token.at, "a link to %s. ends its chain; start the next one with %[1]s. again", out.name)
		case len(p.edges) > 4*p.limit:
			return errorAt(p.token.at, "the description has too many links; split it into several pipelines")
		}
		from = &out
		if err := p.advance(); err != nil {
			return err
		}
	}
}

// part reads what stands between two links, and returns the ends by which they are attached.
func (p *parser) part(afterLink bool) (in, out terminal, err *Error) {
	if p.token.kind == pad && afterLink {
		in.pad = p.token.value
		if err := p.advance(); err != nil {
			return in, out, err
		}
	}
	switch t := p.token; {
	case t.kind == reference && in.pad == "":
		in = terminal{name: t.name, pad: t.value, at: t.at}
		return in, in, p.advance()
	case t.kind == assignment:
		return in, out, errorAt(t.at, "the property %s follows no element; write it right after its element's name", t.name)
	case t.kind != word && t.kind != filter:
		return in, out, errorAt(t.at, "an element is missing here; each ! needs one on both sides")
	case len(p.nodes) >= p.limit:
		return in, out, errorAt(t.at, "the config has too many stages; split it")
	}
	in.node, err = p.element()
	out.node = in.node
	if err == nil && p.token.kind == pad {
		out.pad, out.at = p.token.value, p.token.at
		err = p.advance()
	}
	return in, out, err
}

func (p *parser) element() (*node, *Error) {
	t := p.token
	n := &node{Element: Element{Factory: t.name, At: t.at}}
	if t.kind == filter {
		n.Factory, n.Properties = Caps, []Property{{Caps, t.value, t.at, t.at}}
	}
	p.nodes = append(p.nodes, n)
	err := p.advance()
	for ; err == nil && p.token.kind == assignment; err = p.advance() {
		n.Properties = append(n.Properties, Property{p.token.name, p.token.value, p.token.at, p.token.valueAt})
	}
	return n, err
}

// connect looks up the references, and gives each node its links.
func (p *parser) connect() *Error {
	named, numbered, counts := map[string]*node{}, map[string]*node{}, map[string]int{}
	for _, n := range p.nodes {
		// GStreamer numbers the elements of each kind, so tee0 is the first tee.
		numbered[fmt.Sprint(n.Factory, counts[n.Factory])] = n
		counts[n.Factory]++
		if name, isSet := n.Value("name"); isSet && CanRefer(name) {
			if named[name] != nil {
				return errorAt(n.At, "the name %q is used twice; change one", name)
			}
			named[name] = n
		}
	}
	maps.Copy(numbered, named)
	for _, e := range p.edges {
		for _, t := range []*terminal{&e.from, &e.to} {
			if t.node == nil {
				t.node = numbered[t.name]
			}
			if t.node == nil {
				return &Error{t.at, document.Unknown("name", t.name, slices.Sorted(maps.Keys(named)), "give an element name="+t.name).Error()}
			}
		}
		e.from.node.out, e.to.node.in = append(e.from.node.out, e), append(e.to.node.in, e)
	}
	return nil
}
