package book

import "slices"

// An edit copies the paths to the leaves that it touches. Thin nodes are dropped when they empty,
// never merged: each is about as large as its content, so it wastes little and is cheaper to copy.

// applyAll returns the tree with changes made, and by how many levels it grew.
// The changes ascend strictly, and a zero quantity deletes.
func (n node) applyAll(changes []Level) (_ node, grown int) {
	n = n.changed(changes, &grown)
	for n.count > 0 && !n.fits() {
		n = branch(n.appendSplit(nil))
	}
	for n.height > 0 && n.count == 1 {
		n = n.kids()[0]
	}
	return n, grown
}

// changed returns a copy with changes made. It may not fit: that is for its parent to mend.
func (n node) changed(changes []Level, grown *int) node {
	if n.height == 0 {
		merged := merge(n.levels(), changes)
		*grown += len(merged) - int(n.count)
		return leaf(merged)
	}
	old := n.kids()
	kids, misfit := make([]node, len(old)), false
	copy(kids, old)
	for done := 0; len(changes) > 0; done++ {
		skipped, count := route(old[done:], changes)
		done += skipped
		kids[done] = old[done].changed(changes[:count], grown)
		changes, misfit = changes[count:], misfit || !kids[done].fits()
	}
	if misfit {
		mended := make([]node, 0, len(kids)+1)
		for _, kid := range kids {
			mended = kid.appendSplit(mended)
		}
		kids = mended
	}
	return branch(kids)
}

func (n node) fits() bool { return 0 < n.count && n.count <= widest }

// appendSplit appends as many nodes as it takes to hold n's content, which may be none.
func (n node) appendSplit(nodes []node) []node {
	switch {
	case n.fits():
		return append(nodes, n)
	case n.height == 0:
		return appendPieces(nodes, n.levels(), leaf)
	default:
		return appendPieces(nodes, n.kids(), branch)
	}
}

// appendPieces cuts items into the fewest and most equal nodes that fit. Each gets memory of its own,
// or one that survives would keep all the others alive.
func appendPieces[T Level | node](nodes []node, items []T, wrap func([]T) node) []node {
	pieces := (len(items) + widest - 1) / widest
	for nodes = slices.Grow(nodes, pieces); pieces > 0; pieces-- {
		size := len(items) / pieces
		nodes, items = append(nodes, wrap(slices.Clone(items[:size]))), items[size:]
	}
	return nodes
}

// route returns the kid that the first of changes belongs to, and how many of them go with it.
func route(kids []node, changes []Level) (kid, count int) {
	kid = kidFor(kids, changes[0].Price)
	if kid+1 == len(kids) || len(changes) == 1 {
		return kid, len(changes)
	}
	next := kids[kid+1].first().Price
	for count = 1; count < len(changes) && changes[count].Price.Less(next); {
		count++
	}
	return kid, count
}

// merge returns the levels with the changes made to them.
func merge(levels, changes []Level) []Level {
	if len(levels) == 0 && len(changes) > 2*widest { // A snapshot, which splitting will copy.
		return trimmed(slices.DeleteFunc(changes, func(change Level) bool { return change.Quantity.IsZero() }))
	}
	merged, size := make([]Level, len(levels)+len(changes)), 0
	for _, change := range changes {
		before := 0
		for i := range levels {
			before += levels[i].Price.below(change.Price)
		}
		size += copy(merged[size:], levels[:before])
		if levels = levels[before:]; len(levels) > 0 && levels[0].Price == change.Price {
			levels = levels[1:]
		}
		if !change.Quantity.IsZero() {
			merged[size] = change
			size++
		}
	}
	return trimmed(merged[:size+copy(merged[size:], levels)])
}

// trimmed moves levels that are to be one leaf out of a long list, which they would keep alive.
func trimmed(levels []Level) []Level {
	if len(levels) <= widest && cap(levels) > 2*widest {
		return slices.Clone(levels)
	}
	return levels
}

// dropLast returns n without its last count levels, and how many more are still to drop.
func (n node) dropLast(count int) (node, int) {
	if n.height == 0 {
		keep := max(0, int(n.count)-count)
		return leaf(n.levels()[:keep]), count - (int(n.count) - keep)
	}
	kids := slices.Clone(n.kids())
	for count > 0 && len(kids) > 0 {
		last := len(kids) - 1
		if kids[last], count = kids[last].dropLast(count); kids[last].count == 0 {
			kids = slices.Delete(kids, last, last+1)
		}
	}
	return branch(kids), count
}
