package recorder

// relay looks for acknowledgements that run ahead of the confirms of onward publishes. The wire
// does not say which delivery led to which publish, so it keeps a balance: a confirm pays for an
// acknowledgement. An early one counts only once later confirms have paid off the whole debt, since
// an application that drops some messages on purpose never pays.
type relay struct {
	waiting             int // deliveries that no publish has followed yet
	onward, spontaneous int // publishes that followed one, and those that did not
	ledWithPublish      bool

	balance  int // confirms less acknowledgements
	unproven int // early acknowledgements since the balance was last even
	early    int
	unpaid   int // the debt at each moment when a consuming channel ended
}

func (r *relay) received() { r.waiting++ }

func (r *relay) published() {
	if r.waiting > 0 {
		r.waiting--
		r.onward++
		return
	}
	r.spontaneous++
	r.ledWithPublish = r.ledWithPublish || r.onward == 0
}

func (r *relay) secured() {
	if r.balance++; r.balance == 0 {
		r.early, r.unproven = r.early+r.unproven, 0
	}
}

func (r *relay) acknowledged() {
	if r.balance--; r.balance < 0 {
		r.unproven++
	}
}

// interrupt forgives the debt, which will never be paid now. It keeps a credit, which the
// application's other channels may still need.
func (r *relay) interrupt() {
	r.unpaid += max(-r.balance, 0)
	r.balance, r.unproven = max(r.balance, 0), 0
}

// acksEarly is false for an application that also publishes of its own accord, such as a caller
// that sends its next request after each reply.
func (r *relay) acksEarly() bool {
	return r.early > 0 && !r.ledWithPublish && 10*r.spontaneous <= r.onward
}
