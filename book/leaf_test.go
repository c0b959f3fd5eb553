package book

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func (n node) slots() (count int) {
	switch {
	case n.leaf != nil:
		return len(n.leaf.page.slots)
	case n.branch != nil:
		for _, kid := range n.branch.kids {
			count += kid.slots()
		}
	}
	return count
}

// A market that moves on leaves a few orders behind in what were its fullest leaves.
func TestABookThatThinsOutLetsGoOfItsPages(t *testing.T) {
	const levels, every = 10_000, 50
	asks := make([]Level, levels)
	for i := range asks {
		asks[i] = Level{Number{lo: uint64(i + 1)}, Number{lo: 1}}
	}
	b := Book{}.Apply(nil, asks)
	full := b.side(Asks).rest.slots()
	for price := range uint64(levels) {
		if price%every != 0 {
			b = b.Apply(nil, []Level{{Price: Number{lo: price + 1}}})
		}
	}
	assert.Equal(t, levels/every, b.Len(Asks))
	assert.Less(t, b.side(Asks).rest.slots(), full/5)
}
