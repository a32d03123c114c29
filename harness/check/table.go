package check

import "iter"

// ref is the number of a row in a table, counted from 1. Rows hold refs and no pointers, so
// the garbage collector has nothing to look at.
type ref uint32

const none ref = 0

const pageRows = 2048

// table is a list that grows without copying, so its peak size is its size.
type table[T any] struct {
	pages []*[pageRows]T
	last  ref
}

func (t *table[T]) add(row T) ref {
	t.last++
	if int(t.last/pageRows) == len(t.pages) {
		t.pages = append(t.pages, new([pageRows]T))
	}
	*t.at(t.last) = row
	return t.last
}

func (t *table[T]) at(r ref) *T { return &t.pages[r/pageRows][r%pageRows] }

func (t *table[T]) all() iter.Seq2[ref, *T] {
	return func(yield func(ref, *T) bool) {
		for r := ref(1); r <= t.last; r++ {
			if !yield(r, t.at(r)) {
				return
			}
		}
	}
}

// groups holds the rows of a table by some key, each group in the table's order.
type groups struct {
	ends []uint32
	rows []ref
}

// groupBy sorts the rows 1 to last by their key, and leaves out those whose key is none.
func groupBy(last, lastKey ref, key func(ref) ref) groups {
	g := groups{ends: make([]uint32, lastKey+2)}
	for r := ref(1); r <= last; r++ {
		if k := key(r); k != none {
			g.ends[k+1]++
		}
	}
	for k := range lastKey + 1 {
		g.ends[k+1] += g.ends[k]
	}
	g.rows = make([]ref, g.ends[lastKey+1])
	for r := ref(1); r <= last; r++ {
		if k := key(r); k != none {
			g.rows[g.ends[k]] = r
			g.ends[k]++
		}
	}
	return g
}

func (g groups) of(key ref) []ref { return g.rows[g.ends[key-1]:g.ends[key]] }
