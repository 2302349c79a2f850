package config

import "slices"

// SameStages reports whether two lists have the same elements, names, values and
// branches, wherever and however those were written.
func SameStages(a, b []Stage) bool {
	return slices.EqualFunc(a, b, func(a, b Stage) bool {
		return a.Name == b.Name && sameElement(a, b) && changedValues(a, b) == nil && slices.EqualFunc(a.Branches, b.Branches, SameStages)
	})
}

func sameElement(a, b Stage) bool { return a.Element.Name == b.Element.Name }

// sameName holds for stages that the config calls the same.
func sameName(a, b Stage) bool { return a.named && b.named && a.Name == b.Name && sameElement(a, b) }

// sameWork holds for stages that differ in nothing but names.
func sameWork(a, b Stage) bool {
	return sameElement(a, b) && changedValues(a, b) == nil &&
		slices.EqualFunc(a.Branches, b.Branches, func(a, b []Stage) bool { return slices.EqualFunc(a, b, sameWork) })
}

// changedValues names the properties in which two stages of one element differ. To write
// out one of our defaults changes nothing. A stock element may act on the mere setting.
func changedValues(a, b Stage) (names []string) {
	both := Stage{Values: slices.Concat(b.Values, a.Values), fills: slices.Concat(b.fills, a.fills)}
	for _, name := range both.setNames() {
		spec, _ := a.Element.Property(name)
		fillA, _ := a.fillOf(name)
		fillB, _ := b.fillOf(name)
		if !slices.Equal(fillA.parts, fillB.parts) || !spec.Same(a.Value(name), b.Value(name)) || a.Element.Stock && a.sets(name) != b.sets(name) {
			names = append(names, name)
		}
	}
	return names
}

func (s Stage) sets(name string) bool { return slices.Contains(s.setNames(), name) }
