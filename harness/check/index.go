package check

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"unsafe"
)

// index is a table whose rows are found by name. It takes half the memory of a Go map of strings.
type index[T any] struct {
	table[T]
	seed  maphash.Seed
	slots []slot // open addressing, at most three quarters full
	names table[span]
	text  [][]byte

	recent  [64]endpoint
	touched ref // keeps the compiler from dropping the reads of prefetch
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
	name, _ := cutName(x.text[where.page][where.offset:])
	return name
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

func (x *index[T]) hash(name string) uint32 { return uint32(maphash.String(x.seed, name)) }

// prefetch reads the slots for many hashes in one tight loop, in which the cache misses overlap.
// Met one at a time, they take a fifth of the time for a million messages.
func (x *index[T]) prefetch(hashes []uint32) {
	for _, hash := range hashes {
		x.touched += x.slots[hash&uint32(len(x.slots)-1)].row
	}
}

// probe finds the slot that holds the name, or the empty one that would.
func (x *index[T]) probe(name string, hash uint32) *slot {
	for i, mask := hash, uint32(len(x.slots)-1); ; i++ {
		s := &x.slots[i&mask]
		if s.row == none || s.hash == hash && string(x.bytes(s.row)) == name {
			return s
		}
	}
}

func (x *index[T]) find(name string) ref { return x.probe(name, x.hash(name)).row }

// intern finds the row with that name, or adds a zero one.
func (x *index[T]) intern(name string) (row ref, added bool) {
	return x.internHashed(name, x.hash(name))
}

func (x *index[T]) internHashed(name string, hash uint32) (row ref, added bool) {
	s := x.probe(name, hash)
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

// internKey is intern for a name that is built in a buffer. The index keeps only a copy.
func (x *index[T]) internKey(key []byte) (row ref, added bool) {
	return x.intern(borrow(key))
}

func (x *index[T]) ref(name string) ref {
	row, _ := x.intern(name)
	return row
}

func (x *index[T]) store(name string) {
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
func appendName(key []byte, name string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(name))), name...)
}

// cutName undoes appendName.
func cutName(key []byte) (name, rest []byte) {
	length, width := binary.Uvarint(key)
	return key[width:][:length], key[width:][length:]
}

// endpoint is a row whose name has three parts. They share the index's text, which never changes.
type endpoint struct {
	client, channel, queue string
	row                    ref
}

// internEndpoint is intern for a name in three parts, which it joins in scratch. Most runs have
// a few busy clients, so it first tries the row that it last found for a name that ends alike.
func (x *index[T]) internEndpoint(scratch *[]byte, client, channel, queue string) (row ref, added bool) {
	recent := &x.recent[(ending(client)+5*ending(channel)+11*ending(queue))%len(x.recent)]
	if recent.row != none && recent.client == client && recent.channel == channel && recent.queue == queue {
		return recent.row, false
	}
	*scratch = append(appendName(appendName((*scratch)[:0], client), channel), queue...)
	row, added = x.internKey(*scratch)
	*recent = x.endpoint(row)
	return row, added
}

func ending(name string) int {
	if name == "" {
		return 0
	}
	return 7*len(name) + int(name[len(name)-1])
}

func (x *index[T]) endpoint(r ref) endpoint {
	client, rest := cutName(x.bytes(r))
	channel, queue := cutName(rest)
	return endpoint{borrow(client), borrow(channel), borrow(queue), r}
}

// borrow gives text as a string without copying it.
func borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
