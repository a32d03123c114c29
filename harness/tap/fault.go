package tap

import "slices"

// Handle is a link fault that has been applied. Faults overlap and compose. Each takes a match
// function that chooses clients by their connection_name; nil chooses all. match must not call the tap.
type Handle interface {
	// Evidence says what the fault was measured to do. It is false while the fault has not
	// bitten, and can still be read after Remove.
	Evidence() (string, bool)
	// Remove lifts the fault. A second call does nothing.
	Remove()
}

// fault is what each kind of link fault provides. One that acts on traffic is found through faultsOf.
type fault interface {
	Evidence() (string, bool)
}

// attacher is a fault that acts when it reaches a link, and says whether it stays there.
type attacher interface {
	attach(l *link) bool
}

// detacher is a fault that acts when it has left a link.
type detacher interface {
	detach(l *link)
}

type applied struct {
	fault
	tap   *Tap
	match func(client string) bool
}

// apply puts a fault on the chosen links that are open, and on those that open later.
func (t *Tap) apply(f fault, match func(client string) bool) Handle {
	a := &applied{fault: f, tap: t, match: match}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.applied = append(t.applied, a)
	for _, l := range t.links {
		a.reach(l)
	}
	return a
}

func (a *applied) reach(l *link) {
	if a.match != nil && !a.match(l.Client) {
		return
	}
	before := l.currentFaults()
	l.faults.Store(new(append(slices.Clone(before), a.fault)))
	if f, acts := a.fault.(attacher); acts && !f.attach(l) {
		l.faults.Store(&before)
	}
}

func (a *applied) Remove() {
	t := a.tap
	t.mu.Lock()
	defer t.mu.Unlock()
	t.applied = slices.DeleteFunc(t.applied, func(other *applied) bool { return other == a })
	for _, l := range t.links {
		faults := l.currentFaults()
		at := slices.Index(faults, a.fault)
		if at < 0 {
			continue
		}
		l.faults.Store(new(slices.Concat(faults[:at], faults[at+1:])))
		if f, acts := a.fault.(detacher); acts {
			f.detach(l)
		}
	}
}
