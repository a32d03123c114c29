package check

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"slices"
)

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

// index is a table whose rows are found by name. It takes half the memory of a Go map of strings.
type index[T any] struct {
	table[T]
	seed  maphash.Seed
	slots []slot // open addressing, at most three quarters full
	names table[span]
	text  [][]byte
}

type slot struct {
	hash uint32
	row  ref
}

// span locates a name, which is preceded by its length.
type span struct{ page, offset uint32 }

func newIndex[T any]() index[T] {
	return index[T]{seed: maphash.MakeSeed(), slots: make([]slot, 16), text: [][]byte{make([]byte, 0, 256)}}
}

func (x *index[T]) bytes(r ref) []byte {
	where := x.names.at(r)
	text := x.text[where.page][where.offset:]
	length, width := binary.Uvarint(text)
	return text[width : width+int(length)]
}

func (x *index[T]) name(r ref) string { return string(x.bytes(r)) }

func (x *index[T]) compare(a, b ref) int { return bytes.Compare(x.bytes(a), x.bytes(b)) }

// byName lists the rows in an order that no interleaving changes.
func (x *index[T]) byName() []ref {
	rows := make([]ref, 0, x.last)
	for row := range x.all() {
		rows = append(rows, row)
	}
	slices.SortFunc(rows, x.compare)
	return rows
}

// probe finds the slot that holds the name, or the empty one that would.
func (x *index[T]) probe(name []byte) (*slot, uint32) {
	hash := uint32(maphash.Bytes(x.seed, name))
	for i, mask := hash, uint32(len(x.slots)-1); ; i++ {
		s := &x.slots[i&mask]
		if s.row == none || s.hash == hash && bytes.Equal(x.bytes(s.row), name) {
			return s, hash
		}
	}
}

func (x *index[T]) find(name []byte) ref {
	s, _ := x.probe(name)
	return s.row
}

// intern finds the row with that name, or adds a zero one.
func (x *index[T]) intern(name []byte) (row ref, added bool) {
	s, hash := x.probe(name)
	if s.row != none {
		return s.row, false
	}
	var zero T
	*s = slot{hash, x.add(zero)}
	x.store(name)
	if int(x.last) > len(x.slots)/4*3 {
		x.grow()
	}
	return x.last, true
}

func (x *index[T]) ref(name []byte) ref {
	row, _ := x.intern(name)
	return row
}

func (x *index[T]) store(name []byte) {
	page := x.text[len(x.text)-1]
	if need := len(name) + binary.MaxVarintLen32; cap(page)-len(page) < need {
		page = make([]byte, 0, max(need, min(2*cap(page), 1<<20)))
		x.text = append(x.text, nil)
	}
	x.names.add(span{uint32(len(x.text) - 1), uint32(len(page))})
	x.text[len(x.text)-1] = appendName(page, name)
}

func (x *index[T]) grow() {
	old := x.slots
	x.slots = make([]slot, 2*len(old))
	mask := uint32(len(x.slots) - 1)
	for _, s := range old {
		if s.row != none {
			i := s.hash
			for x.slots[i&mask].row != none {
				i++
			}
			x.slots[i&mask] = s
		}
	}
}

// appendName writes a name after its length, so that names of any shape can be joined into a key.
func appendName(key, name []byte) []byte {
	return append(binary.AppendUvarint(key, uint64(len(name))), name...)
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
