package check

import (
	"iter"
	"math"
	"slices"
	"sort"
)

// maxTimedFaults bounds the work for a run that flaps: later faults get no stalls or latencies.
const maxTimedFaults = 500

// sample is a confirm or a delivery. Its published is negative if it gives no latency.
type sample struct{ published, done instant }

// impacts measures, by fault, what happened to confirms and to deliveries.
func (l *ledger) impacts() (confirms, deliveries map[ref]*Impact) {
	var timed []ref
	for row, f := range l.faults.all() {
		if f.asked && f.began.at.timed() && len(timed) < maxTimedFaults {
			timed = append(timed, row)
		}
	}
	if len(timed) == 0 {
		return nil, nil
	}
	scratch := make([]instant, 0, max(l.attempts.last, l.deliveries.last))
	return l.impact(timed, l.confirmSamples, scratch), l.impact(timed, l.deliverySamples, scratch)
}

func (l *ledger) confirmSamples(yield func(sample) bool) {
	for _, a := range l.attempts.all() {
		if a.confirmed && !a.assumed && !yield(sample{a.at, a.answeredAt}) {
			return
		}
	}
}

func (l *ledger) deliverySamples(yield func(sample) bool) {
	for _, d := range l.deliveries.all() {
		s := sample{-1, d.at}
		if a := l.attempt(d.message, d.try); a != none {
			s.published = l.attempts.at(a).at
		}
		if !yield(s) {
			return
		}
	}
}

func (l *ledger) impact(faults []ref, samples iter.Seq[sample], times []instant) map[ref]*Impact {
	phases := l.phasesOf(faults)
	for s := range samples {
		if s.done.timed() {
			times = append(times, s.done)
			if s.published.timed() {
				phases.add(s)
			}
		}
	}
	if len(times) == 0 {
		return nil
	}
	slices.Sort(times)
	silences := silencesOf(times)
	impacts := map[ref]*Impact{}
	for _, row := range faults {
		from, to := l.faults.at(row).window()
		first, last := phases.at(from), phases.at(to-1)
		impact := &Impact{Before: phases.latency(first-1, first-1), During: phases.latency(first, last)}
		if to != math.MaxInt64 {
			impact.After = phases.latency(phases.at(to), phases.at(to))
		}
		impact.Stall, impact.Resumed = silences.longest(from, to, l.latest)
		impacts[row] = impact
	}
	return impacts
}

// silences finds the longest gap in a stretch of sorted times.
type silences struct {
	times  []instant
	blocks []instant // the longest gap after any time of each block
}

const silenceBlock = 1024

func silencesOf(times []instant) silences {
	s := silences{times, make([]instant, len(times)/silenceBlock+1)}
	for i := range len(times) - 1 {
		s.blocks[i/silenceBlock] = max(s.blocks[i/silenceBlock], times[i+1]-times[i])
	}
	return s
}

func (s silences) longest(from, to, end instant) (stall int64, resumed bool) {
	after := func(t instant) int { return sort.Search(len(s.times), func(i int) bool { return s.times[i] > t }) }
	first, stop := after(from), after(to)
	if first == len(s.times) {
		return int64(end - from), false
	}
	longest := s.times[first] - from
	for i := first; i < min(stop, len(s.times)-1); {
		if i%silenceBlock == 0 && i+silenceBlock <= stop {
			longest, i = max(longest, s.blocks[i/silenceBlock]), i+silenceBlock
		} else {
			longest, i = max(longest, s.times[i+1]-s.times[i]), i+1
		}
	}
	// The quiet end of a run counts only for as long as the fault lasted.
	if quiet := min(to, end) - s.times[len(s.times)-1]; quiet > longest {
		return int64(quiet), false
	}
	return int64(longest), true
}

// phases cuts a run at every fault and heal, and holds the latencies of each piece.
type phases struct {
	cuts       []instant
	faulty     []bool // whether a fault begins at each cut
	histograms []*histogram
}

func (l *ledger) phasesOf(faults []ref) *phases {
	p := &phases{}
	for _, row := range faults {
		from, to := l.faults.at(row).window()
		p.cuts = append(p.cuts, from, to)
	}
	slices.Sort(p.cuts)
	p.cuts = slices.Compact(p.cuts)
	p.faulty, p.histograms = make([]bool, len(p.cuts)+1), make([]*histogram, len(p.cuts)+1)
	for _, row := range faults {
		p.faulty[p.at(l.faults.at(row).began.at)-1] = true
	}
	return p
}

func (p *phases) at(t instant) int {
	i, found := slices.BinarySearch(p.cuts, t)
	if found {
		return i + 1
	}
	return i
}

// add files a sample by when it was published. One that a fault caught in flight goes with the fault.
func (p *phases) add(s sample) {
	i := p.at(s.published)
	if p.faulty[i] && s.done > p.cuts[i] {
		i++
	}
	if p.histograms[i] == nil {
		p.histograms[i] = new(histogram)
	}
	p.histograms[i].add(int64(max(s.done-s.published, 0)))
}

func (p *phases) latency(first, last int) Latency {
	var sum histogram
	for _, h := range p.histograms[first:max(first, last+1)] {
		if h != nil {
			sum.samples, sum.longest = sum.samples+h.samples, max(sum.longest, h.longest)
			for i := range h.buckets {
				sum.buckets[i] += h.buckets[i]
			}
		}
	}
	return Latency{sum.samples, sum.percentile(50), sum.percentile(95), sum.percentile(99), sum.longest}
}

// histogram counts values by their first two digits: 0 to 99, then 90 buckets for each further digit.
type histogram struct {
	buckets [100 + 90*17]uint32
	samples int
	longest int64
}

func (h *histogram) add(value int64) {
	h.samples, h.longest = h.samples+1, max(h.longest, value)
	decades := 0
	for ; value >= 100; value /= 10 {
		decades++
	}
	h.buckets[decades*90+int(value)]++
}

func (h *histogram) percentile(percent int) int64 {
	bucket := 0
	for rank := (h.samples*percent + 99) / 100; rank > int(h.buckets[bucket]); bucket++ {
		rank -= int(h.buckets[bucket])
	}
	scale := int64(1)
	for ; bucket >= 100; bucket -= 90 {
		scale *= 10
	}
	return int64(bucket) * scale
}
