package transport

import "time"

// A book that changes often is doubted sooner than max_quiet when it stops.
const (
	busyAfter = 32 // messages, and the length of the mean's memory
	busyGaps  = 20
)

// pace follows the gaps between one book's messages.
type pace struct {
	last    time.Time
	gaps    int
	meanGap time.Duration
}

// allow notes a message, and returns how long the book may now be quiet.
func (p *pace) allow(now time.Time, maxAge, maxQuiet time.Duration) time.Duration {
	if !p.last.IsZero() {
		p.gaps = min(p.gaps+1, busyAfter)
		p.meanGap += (now.Sub(p.last) - p.meanGap) / time.Duration(p.gaps)
	}
	p.last = now
	if p.gaps < busyAfter {
		return maxQuiet
	}
	return min(max(busyGaps*p.meanGap, maxAge), maxQuiet)
}

const lagMemory = 10 // minutes

// lagMeter tells lag from a clock offset: the lowest recent delay is taken to be the offset.
type lagMeter struct {
	// Arrivals are measured from origin on the monotonic clock, so setting ours is not lag either.
	origin time.Time
	minute int
	lowest [lagMemory + 1]time.Duration // by minute, in a ring
	floor  time.Duration                // the least of them
}

const (
	noDelay = time.Duration(1<<63 - 1)
	// Stamps are clamped to this distance, so that an absurd one cannot overflow a subtraction.
	farthestStamp = 100 * 365 * 24 * time.Hour
)

// observe returns how much later than usual a message arrived.
func (m *lagMeter) observe(arrived, stamp time.Time) time.Duration {
	if m.origin.IsZero() {
		m.origin, m.minute = arrived, -len(m.lowest)
	}
	elapsed := max(0, arrived.Sub(m.origin))
	if minute := int(elapsed / time.Minute); minute > m.minute {
		m.advance(minute)
	}
	delay := elapsed - min(max(stamp.Sub(m.origin), -farthestStamp), farthestStamp)
	lowest := &m.lowest[m.minute%len(m.lowest)]
	*lowest, m.floor = min(*lowest, delay), min(m.floor, delay)
	return delay - m.floor
}

func (m *lagMeter) advance(minute int) {
	for past := range min(minute-m.minute, len(m.lowest)) {
		m.lowest[(minute-past+len(m.lowest))%len(m.lowest)] = noDelay
	}
	m.minute, m.floor = minute, noDelay
	for _, lowest := range m.lowest {
		m.floor = min(m.floor, lowest)
	}
}
