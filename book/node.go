package book

import "slices"

// node is a persistent B+tree of levels, in ascending order of Price: a leaf, a branch, or neither
// when it is empty.
//
// An edit copies the paths to the leaves that it touches. Thin nodes are dropped when they empty,
// never merged: a thin leaf moves to a small page, so it wastes little.
type node struct {
	leaf   *leaf
	branch *branch
}

func (n node) empty() bool { return n == node{} }

// apply returns the tree with changes made, and by how many levels it grew.
// The changes ascend strictly, and a zero quantity deletes.
func (n node) apply(changes []Level) (_ node, grown int) {
	if n.empty() {
		levels := slices.DeleteFunc(changes, func(change Level) bool { return change.Quantity.IsZero() })
		return rootOf(newLeaves(levels)), len(levels)
	}
	n, pieces := n.changed(changes, &grown)
	if n.empty() {
		n = rootOf(pieces)
	}
	for n.branch != nil && len(n.branch.floors) == 1 {
		n = n.branch.kids[0]
	}
	return n, grown
}

func rootOf(nodes []node) node {
	for len(nodes) > 1 {
		nodes = newBranches(nodes)
	}
	if len(nodes) == 0 {
		return node{}
	}
	return nodes[0]
}

// changed returns a copy with changes made. If the result does not take exactly one node, it
// returns the empty node and the pieces, of which there may be none.
func (n node) changed(changes []Level, grown *int) (_ node, pieces []node) {
	if n.leaf != nil {
		n, pieces = n.leaf.changed(changes, grown)
	} else {
		n, pieces = n.branch.changed(changes, grown)
	}
	if len(pieces) == 1 {
		return pieces[0], nil
	}
	return n, pieces
}

// dropLast returns n without its last count levels, and how many more are still to drop.
func (n node) dropLast(count int) (node, int) {
	if n.leaf != nil {
		return n.leaf.dropLast(count)
	}
	return n.branch.dropLast(count)
}

func (n node) firstLeaf() *leaf {
	for n.branch != nil {
		n = n.branch.kids[0]
	}
	return n.leaf
}

// first and last are for a node that is not empty.
func (n node) first() *Level { return n.firstLeaf().at(0) }

func (n node) last() *Level {
	for n.branch != nil {
		n = n.branch.kids[len(n.branch.floors)-1]
	}
	return n.leaf.at(int(n.leaf.count) - 1)
}

// leafAfter returns the leaf that follows the one holding price, or nil.
func (n node) leafAfter(price Number) *leaf {
	var next node // the nearest subtree to the right of the way down
	for b := n.branch; b != nil; b = n.branch {
		i := b.kidFor(price)
		if n = b.kids[i]; i+1 < len(b.floors) {
			next = b.kids[i+1]
		}
	}
	return next.firstLeaf()
}

// share returns the size of the next piece, when count items go into the fewest and most equal
// pieces of at most widest.
func share(count, widest int) int { return count / ((count + widest - 1) / widest) }
