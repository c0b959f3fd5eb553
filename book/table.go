package book

// table is a persistent array. Item 0 lies in the value itself and the others are dealt out to
// eight smaller tables, so replacing item i copies about log8(i) small nodes.
type table[T comparable] struct {
	item T
	rest *[tableWidth]table[T]
}

const tableWidth = 8

func (t table[T]) at(i int) (item T) {
	for ; i > 0; i = (i - 1) / tableWidth {
		if t.rest == nil {
			return item
		}
		t = t.rest[(i-1)%tableWidth]
	}
	return t.item
}

func (t *table[T]) set(i int, item T) {
	for ; i > 0; i = (i - 1) / tableWidth {
		rest := new(t.parts())
		t.rest, t = rest, &rest[(i-1)%tableWidth]
	}
	t.item = item
}

func (t table[T]) parts() (parts [tableWidth]table[T]) {
	if t.rest == nil {
		return parts
	}
	return *t.rest
}

// diff yields the indexes at which two tables differ, and skips what they share.
// Item k of these tables has the index first + k×stride in the whole.
func (t table[T]) diff(other table[T], first, stride int, yield func(int) bool) bool {
	if t.item != other.item && !yield(first) {
		return false
	}
	if t.rest == other.rest {
		return true
	}
	theirs := other.parts()
	for i, part := range t.parts() {
		if !part.diff(theirs[i], first+(i+1)*stride, stride*tableWidth, yield) {
			return false
		}
	}
	return true
}
