package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/history"
)

// Paths are drawn in a box of this size, which the page stretches. Text is placed by percent.
const (
	chartWidth = 1000
	laneHeight = 50
)

// chart is a timeline, ready to draw.
type chart struct {
	Lanes []lane
	// Bands, Onsets and the dots are one path each, so that a run that flaps costs little more than any other.
	Bands, Onsets           string
	Leaders, InStep, Behind string
	FaultPins, LeaderPins   []pin
	Ticks                   []pin
	end                     float64
}

type lane struct {
	Class, Label, Peak, Path string
	Top                      int
}

// pin is text at an instant. Its Text is left out where the next pin would run into it.
type pin struct {
	Percent float64
	Number  int
	Text    string
	Flip    bool // the text stands to the left
}

// newChart gives nil for a history without times.
func newChart(t *timeline, faults []check.FaultReport) *chart {
	if t.end == 0 {
		return nil
	}
	c := &chart{end: float64(t.end)}
	perSecond := 1e6 / float64(t.width)
	rate := func(peak float64) string { return commas(int(math.Round(peak))) + "/s" }
	c.addLane(t, "confirms", "Confirms", rate, func(b *bin) float64 { return float64(b.confirms) * perSecond })
	c.addLane(t, "deliveries", "Deliveries", rate, func(b *bin) float64 { return float64(b.deliveries) * perSecond })
	c.addLane(t, "latency", "Confirm latency, p99", func(peak float64) string { return shortMicros(int64(peak)) },
		func(b *bin) float64 { return b.latency.p99() })
	c.addFaults(faults)
	c.addMoments(t.moments)
	c.addTicks()
	return c
}

func (c *chart) x(at int64) int { return int(math.Round(min(float64(at)/c.end, 1) * chartWidth)) }

func (c *chart) pinAt(at int64, text string) pin {
	return pin{Percent: float64(c.x(at)) * 100 / chartWidth, Text: text}
}

func (c *chart) addLane(t *timeline, class, label string, format func(float64) string, value func(*bin) float64) {
	values := make([]float64, len(t.used()))
	for i := range values {
		values[i] = value(&t.bins[i])
	}
	const firstTop, pitch = 46, 74
	drawn := lane{Class: class, Label: label, Peak: "none", Top: firstTop + pitch*len(c.Lanes)}
	if peak := slices.Max(values); peak > 0 {
		path, level := fmt.Appendf(nil, "M0 %d", laneHeight), laneHeight
		for i, v := range values {
			// The root, rounded up, keeps a trickle between bursts from looking like a stall.
			if y := laneHeight - int(math.Ceil(math.Sqrt(v/peak)*laneHeight)); y != level {
				path, level = fmt.Appendf(path, "H%dV%d", c.x(int64(i)*t.width), y), y
			}
		}
		drawn.Peak, drawn.Path = "peak "+format(peak), fmt.Sprintf("%sH%dV%dZ", path, chartWidth, laneHeight)
	}
	c.Lanes = append(c.Lanes, drawn)
}

func (c *chart) addFaults(faults []check.FaultReport) {
	var active, begins [chartWidth + 1]bool
	for i, f := range faults {
		from, to := c.x(f.At), chartWidth
		if f.Healed {
			to = max(c.x(f.HealedAt), from)
		}
		for x := from; x < to; x++ {
			active[x] = true
		}
		begins[from] = true
		mark := c.pinAt(f.At, f.Kind+" "+f.Target)
		mark.Number = i + 1
		c.FaultPins = append(c.FaultPins, mark)
	}
	var bands strings.Builder
	for x := 0; x < chartWidth; x++ {
		if width := slices.Index(active[x:], false); width > 0 {
			fmt.Fprintf(&bands, "M%d 0h%dv%dh-%[2]dz", x, width, laneHeight)
			x += width
		}
	}
	c.Bands, c.Onsets, c.FaultPins = bands.String(), strokes(begins[:], fmt.Sprint(" 0v", laneHeight)), spaced(c.FaultPins)
}

func (c *chart) addMoments(moments []*history.Event) {
	var leaders, synced, behind [chartWidth + 1]bool
	for _, event := range moments {
		switch x := c.x(event.T); {
		case event.Type == history.Leader:
			leaders[x] = true
			c.LeaderPins = append(c.LeaderPins, c.pinAt(event.T, event.Node))
		case inStep(event):
			synced[x] = true
		default:
			behind[x] = true
		}
	}
	const dot = " 25h.01"
	c.Leaders, c.InStep, c.Behind = strokes(leaders[:], dot), strokes(synced[:], dot), strokes(behind[:], dot)
	c.LeaderPins = spaced(c.LeaderPins)
}

// strokes draws a shape at each x that is set, unless it would hide behind the one before.
func strokes(set []bool, shape string) string {
	const apart = 5
	var path strings.Builder
	for x := 0; x < len(set); x++ {
		if set[x] {
			fmt.Fprintf(&path, "M%d%s", x, shape)
			x += apart - 1
		}
	}
	return path.String()
}

// spaced drops the pins that would cover another, and the text that has no room.
func spaced(pins []pin) (kept []pin) {
	const pinWidth, letterWidth, mostLetters = 2.0, 0.8, 32 // widths in percent, on a wide screen
	for _, p := range pins {
		if len(kept) == 0 || p.Percent-kept[len(kept)-1].Percent >= pinWidth {
			p.Text = shorten(p.Text, mostLetters)
			kept = append(kept, p)
		}
	}
	taken := 0.0
	for i := range kept {
		p, next := &kept[i], 100.0
		if i+1 < len(kept) {
			next = kept[i+1].Percent
		}
		switch needs := pinWidth + letterWidth*float64(len(p.Text)); {
		case p.Percent+needs <= next:
			taken = p.Percent + needs
		case p.Percent-needs >= taken:
			p.Flip, taken = true, p.Percent+pinWidth
		default:
			p.Text, taken = "", p.Percent+pinWidth
		}
	}
	return kept
}

func (c *chart) addTicks() {
	const most = 7
	step := float64(time.Millisecond / time.Microsecond)
	for i := 0; c.end/step > most; i++ {
		step *= []float64{2, 2.5, 2}[i%3]
	}
	for at := 0.0; at < c.end*0.96; at += step {
		c.Ticks = append(c.Ticks, c.pinAt(int64(at), fmt.Sprintf("%gs", at/1e6)))
	}
}
