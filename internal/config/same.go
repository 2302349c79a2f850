package config

import "slices"

// SameStages reports whether two lists have the same elements, names, values, links and
// branches, wherever and however those were written.
func SameStages(a, b []Stage) bool {
	return slices.EqualFunc(a, b, func(a, b Stage) bool {
		return a.Name == b.Name && a.Element.Name == b.Element.Name && slices.Equal(a.FedBy(), b.FedBy()) &&
			ChangedValues(a, b) == nil && slices.EqualFunc(a.Branches, b.Branches, SameStages)
	})
}

// ChangedValues names the properties in which two stages of one element differ. Setting one of
// our elements' properties to its default is no change, but a stock element may notice that it was set.
func ChangedValues(a, b Stage) (names []string) {
	both := Stage{Values: slices.Concat(b.Values, a.Values), rowValues: slices.Concat(b.rowValues, a.rowValues)}
	for _, name := range both.setNames() {
		spec, _ := a.Element.Property(name)
		sameRow := !a.fromRow(name) && !b.fromRow(name) || a.marked(name) == b.marked(name)
		if !sameRow || !spec.Same(a.Value(name), b.Value(name)) || a.Element.Stock && a.Sets(name) != b.Sets(name) {
			names = append(names, name)
		}
	}
	return names
}

// SameWork reports whether two stages differ in nothing but their names.
func SameWork(a, b Stage) bool {
	return a.Element.Name == b.Element.Name && ChangedValues(a, b) == nil &&
		slices.EqualFunc(a.Branches, b.Branches, func(a, b []Stage) bool { return slices.EqualFunc(a, b, SameWork) })
}
