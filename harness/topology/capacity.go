package topology

import "slices"

// Capacity is the fewest messages, none larger than given, at which the queue may drop one. It is nil if it never does.
func (s Settings) Capacity(largestBody uint64) *int {
	var limits []int
	if s.MaxLength != nil {
		limits = append(limits, int(*s.MaxLength))
	}
	if s.MaxLengthBytes != nil {
		limits = append(limits, int(uint64(*s.MaxLengthBytes)/max(largestBody, 1)))
	}
	if limits == nil || s.Overflow != DropHead {
		return nil
	}
	return new(slices.Min(limits))
}
