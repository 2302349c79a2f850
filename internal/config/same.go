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

// sameName reports whether the config gives two stages of one element the same name.
func sameName(a, b Stage) bool { return a.named && b.named && a.Name == b.Name && sameElement(a, b) }

// sameWork reports whether two stages differ in nothing but their names.
func sameWork(a, b Stage) bool {
	return sameElement(a, b) && changedValues(a, b) == nil &&
		slices.EqualFunc(a.Branches, b.Branches, func(a, b []Stage) bool { return slices.EqualFunc(a, b, sameWork) })
}

// changedValues names the properties in which two stages of one element differ. Setting one of
// our elements' properties to its default is no change, but a stock element may notice that it was set.
func changedValues(a, b Stage) (names []string) {
	both := Stage{Values: slices.Concat(b.Values, a.Values), rowValues: slices.Concat(b.rowValues, a.rowValues)}
	for _, name := range both.setNames() {
		spec, _ := a.Element.Property(name)
		sameRow := !a.fromRow(name) && !b.fromRow(name) || a.marked(name) == b.marked(name)
		if !sameRow || !spec.Same(a.Value(name), b.Value(name)) || a.Element.Stock && a.sets(name) != b.sets(name) {
			names = append(names, name)
		}
	}
	return names
}
