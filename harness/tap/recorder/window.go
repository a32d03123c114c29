package recorder

import (
	"cmp"
	"slices"
)

// window holds what awaits an acknowledgement on a channel, in the order of its tags.
type window[T any] struct {
	slots []slot[T]
	taken int // slots that are empty, and not yet removed
}

type slot[T any] struct {
	tag  uint64
	item T
	open bool
}

func (w *window[T]) search(tag uint64) (int, bool) {
	return slices.BinarySearchFunc(w.slots, tag, func(s slot[T], tag uint64) int { return cmp.Compare(s.tag, tag) })
}

func (w *window[T]) put(tag uint64, item T) {
	at, found := w.search(tag)
	if !found {
		w.slots = slices.Insert(w.slots, at, slot[T]{})
	} else if !w.slots[at].open {
		w.taken--
	}
	w.slots[at] = slot[T]{tag, item, true}
}

// take removes one item, or with multiple all up to it in order. Multiple with tag 0 means all.
func (w *window[T]) take(tag uint64, multiple bool, each func(tag uint64, item T)) {
	start, found := w.search(tag)
	end := start
	if found {
		end++
	}
	if multiple {
		if start = 0; tag == 0 {
			end = len(w.slots)
		}
	}
	for i := start; i < end; i++ {
		if s := &w.slots[i]; s.open {
			s.open = false
			w.taken++
			each(s.tag, s.item)
		}
	}
	if start == 0 {
		w.slots, w.taken = w.slots[end:], w.taken-end
	}
	if w.taken > len(w.slots)/2 {
		w.slots, w.taken = slices.DeleteFunc(w.slots, func(s slot[T]) bool { return !s.open }), 0
	}
}
