package book

import "sync/atomic"

const (
	mostSlots  = 119 // makes a leaf 128 bytes
	mostFilled = 84  // of a new page; fewer would cost memory, and more would fill it too soon
	// A new page has half as many slots to spare as it has levels, and these few more, if they fit.
	leastSpare = 5
)

// leaf lists a run of levels by their slots in a page, in ascending order of Price. So a change
// copies a byte for each of its neighbours, where the levels themselves would be 32.
type leaf struct {
	page  *page
	count uint8
	order [mostSlots]uint8
}

// page holds levels in the order that they came, for a leaf and for all the leaves made from it.
// A slot is written once, before any leaf lists it, so no leaf ever sees a change.
type page struct {
	slots []Level
	taken atomic.Int64 // atomic because two goroutines may edit one book
}

// take reserves count slots and returns the first, unless the page is too full.
func (p *page) take(count int) (slot int, ok bool) {
	end := int(p.taken.Add(int64(count)))
	return end - count, end <= len(p.slots)
}

// newLeaves returns as many leaves as it takes to hold the levels, each on a page of its own.
func newLeaves(levels []Level) (leaves []node) {
	for len(levels) > 0 {
		count := share(len(levels), mostFilled)
		l := &leaf{page: &page{slots: make([]Level, slotsFor(count))}, count: uint8(count)}
		l.page.taken.Store(int64(count))
		levels = levels[copy(l.page.slots, levels[:count]):]
		for i := range l.count {
			l.order[i] = i
		}
		leaves = append(leaves, node{leaf: l})
	}
	return leaves
}

func slotsFor(levels int) int { return min(levels+levels/2+leastSpare, mostSlots) }

func (l *leaf) at(i int) *Level { return &l.page.slots[l.order[i]] }

func (l *leaf) last() *Level { return l.at(int(l.count) - 1) }

// changed keeps the page until it is full, or several times larger than its levels need.
func (l *leaf) changed(changes []Level, size *int) (node, []node) {
	written := 0
	for i := range changes {
		if !changes[i].Quantity.IsZero() {
			written++
		}
	}
	if slot, ok := l.page.take(written); ok {
		if next := l.relisted(changes, slot); next.count > 0 && len(l.page.slots) < 3*slotsFor(int(next.count)) {
			*size += int(next.count) - int(l.count)
			return node{leaf: next}, nil
		}
	}
	return node{}, l.moved(changes, size)
}

// relisted returns a copy with changes made, whose new levels go into the page from slot on.
func (l *leaf) relisted(changes []Level, slot int) *leaf {
	next := &leaf{page: l.page}
	slots, order := l.page.slots, l.order[:l.count]
	done, count := 0, 0
	for _, change := range changes {
		at := done + position(slots, order[done:], change.Price)
		count += copy(next.order[count:], order[done:at])
		if done = at; at < len(order) && slots[order[at]].Price == change.Price {
			done++
		}
		if !change.Quantity.IsZero() {
			slots[slot], next.order[count] = change, uint8(slot)
			slot, count = slot+1, count+1
		}
	}
	next.count = uint8(count + copy(next.order[count:], order[done:]))
	return next
}

// position returns how many of the levels in order are below price. It skips whole strides and counts
// the rest, so that no comparison waits for the one before it, as each does in a binary search.
func position(slots []Level, order []uint8, price Number) (below int) {
	const stride = 8
	for below+stride <= len(order) && slots[order[below+stride-1]].Price.Less(price) {
		below += stride
	}
	for _, slot := range order[below:min(below+stride-1, len(order))] {
		below += slots[slot].Price.below(price)
	}
	return below
}

// moved returns the leaf's levels, with changes made, on new pages.
func (l *leaf) moved(changes []Level, size *int) []node {
	levels := make([]Level, 0, mostSlots)
	slots, order := l.page.slots, l.order[:l.count]
	for _, change := range changes {
		for ; len(order) > 0 && !change.Price.Less(slots[order[0]].Price); order = order[1:] {
			if level := slots[order[0]]; level.Price != change.Price {
				levels = append(levels, level)
			}
		}
		if !change.Quantity.IsZero() {
			levels = append(levels, change)
		}
	}
	for _, slot := range order {
		levels = append(levels, slots[slot])
	}
	*size += len(levels) - int(l.count)
	return newLeaves(levels)
}

func (l *leaf) dropLast(count int) (node, int) {
	if count >= int(l.count) {
		return node{}, count - int(l.count)
	}
	next := new(*l)
	next.count -= uint8(count)
	return node{leaf: next}, 0
}
