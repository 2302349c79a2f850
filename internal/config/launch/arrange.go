package launch

import (
	"regexp"
	"slices"
)

// arranger lists a graph's nodes in the order of the flow.
type arranger struct {
	// index has each node's place in its list.
	index map[*node]int
	// severalEnds is set if more than one node feeds nothing.
	severalEnds bool
}

func arrange(nodes []*node, leads func(*Element) bool) (list []Element, _ *Error) {
	var leaders, others []*node
	ends := 0
	for _, n := range nodes {
		if n.out == nil {
			ends++
		}
		if n.in == nil && leads(&n.Element) {
			leaders = append(leaders, n)
		} else if n.in == nil {
			others = append(others, n)
		}
	}
	a := &arranger{index: map[*node]int{}, severalEnds: ends > 1}
	for _, n := range slices.Concat(leaders, others) {
		list = a.add(list, n)
	}
	if i := slices.IndexFunc(nodes, a.lacks); i >= 0 {
		n := nodes[i]
		for range nodes { // Going upstream for long enough ends in the loop itself.
			n = n.in[slices.IndexFunc(n.in, a.waitsFor)].from.node
		}
		return nil, errorAt(n.At, "the links lead from %s back to itself; remove one of them", n.Factory)
	}
	return list, nil
}

func (a *arranger) lacks(n *node) bool {
	_, listed := a.index[n]
	return !listed
}

func (a *arranger) waitsFor(e *edge) bool { return a.lacks(e.from.node) }

// add appends a node once all that feed it are listed, and then those that it feeds.
func (a *arranger) add(list []Element, n *node) []Element {
	if !a.lacks(n) || slices.ContainsFunc(n.in, a.waitsFor) {
		return list
	}
	a.index[n] = len(list)
	element := n.Element
	for _, e := range n.in {
		element.Links = append(element.Links, Link{max(1, len(list)-a.index[e.from.node]), e.from.pad, e.to.pad})
	}
	if n.out == nil && a.severalEnds {
		// The runner sets this itself where there are several sinks.
		element.Properties = slices.DeleteFunc(element.Properties, func(p Property) bool { return p.Name == "async" && p.Value == "false" })
	}
	if n.Factory == tee && n.out != nil && startsTree(n) {
		for _, e := range n.out {
			element.Branches = append(element.Branches, a.branch(e))
		}
		return append(list, element)
	}
	list = append(list, element)
	for _, e := range n.out {
		list = a.add(list, e.to.node)
	}
	return list
}

var teePad = regexp.MustCompile(`^(src_(\d+|%u))?$`)

// startsTree reports whether all that follows a node is fed by one link, and forks only at tees.
func startsTree(n *node) bool {
	return (n.Factory == tee || len(n.out) <= 1) && !slices.ContainsFunc(n.out, func(e *edge) bool {
		return len(e.to.node.in) > 1 || n.Factory == tee && !teePad.MatchString(e.from.pad) || !startsTree(e.to.node)
	})
}

// branch lists what follows a link from a tee. Each branch gets a queue from the runner, so a plain one is left out.
func (a *arranger) branch(e *edge) []Element {
	e.from.pad = "" // A tee's pads are all alike.
	if n := e.to.node; n.Factory == queue && n.Properties == nil && n.out != nil && e.to.pad+n.out[0].from.pad == "" {
		a.index[n], e = 0, n.out[0]
	}
	return a.add(nil, e.to.node)
}
