package output

import "slices"

// ledger knows how much output there is and what goes next, without listing it all.
type ledger struct {
	// batch bounds oldest.
	batch int
	// oldest is the next files to go, in order, and partial says that there are more.
	oldest  []file
	partial bool
	bytes   int64
}

// add notes a file that is newer than all the others.
func (l *ledger) add(f file) {
	l.bytes += f.size
	if l.partial = l.partial || len(l.oldest) >= l.batch; !l.partial {
		l.oldest = append(l.oldest, f)
	}
}

// replaced notes that a file of that size has been written over.
func (l *ledger) replaced(path string, size int64) {
	if i := slices.IndexFunc(l.oldest, func(f file) bool { return f.path == path }); i >= 0 {
		l.drop(i)
	} else if l.partial {
		l.bytes -= size
	}
}

func (l *ledger) drop(i int) {
	l.bytes -= l.oldest[i].size
	copy(l.oldest[1:], l.oldest[:i]) // i is nearly always 0
	l.oldest[0] = file{}
	l.oldest = l.oldest[1:]
}
