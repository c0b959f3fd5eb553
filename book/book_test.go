package book_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/aggregator/aggregator/book"
)

func units(n int) book.Number {
	number, _ := book.FromUnits(0, uint64(n))
	return number
}

func level(price, quantity int) book.Level {
	return book.Level{Price: units(price), Quantity: units(quantity)}
}

// model is one side of a book as a plain map.
type model struct {
	side   book.Side
	levels map[int]int
	edge   int // zero for none
}

func (m *model) apply(changes [][2]int) []book.Level {
	var levels []book.Level
	for _, c := range changes {
		levels = append(levels, level(c[0], c[1]))
		beyond := m.edge != 0 && (m.side == book.Asks && c[0] > m.edge || m.side == book.Bids && c[0] < m.edge)
		if m.levels[c[0]] = c[1]; c[1] == 0 || beyond {
			delete(m.levels, c[0])
		}
	}
	return levels
}

func (m *model) clone() *model { return &model{m.side, maps.Clone(m.levels), m.edge} }

func (m *model) prices() []int {
	prices := slices.Sorted(maps.Keys(m.levels))
	if m.side == book.Bids {
		slices.Reverse(prices)
	}
	return prices
}

func (m *model) cut(depth int) {
	if prices := m.prices(); len(prices) >= depth {
		m.edge = prices[depth-1]
		for _, price := range prices[depth:] {
			delete(m.levels, price)
		}
	}
}

func (m *model) want() (levels []book.Level) {
	for _, price := range m.prices() {
		levels = append(levels, level(price, m.levels[price]))
	}
	return levels
}

func TestBookAgreesWithAMapAndNeverChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		span := rapid.SampledFrom([]int{10, 300, 9000}).Draw(t, "span")
		changes := func() (list [][2]int) {
			from, width, deleting := 1+random.IntN(span), 1+random.IntN(span), random.IntN(4) == 0
			for range []int{0, 1, 5, 40, span}[random.IntN(5)] {
				quantity := random.IntN(4)
				if deleting {
					quantity = 0
				}
				list = append(list, [2]int{1 + (from+random.IntN(width))%span, quantity})
			}
			return list
		}
		bids, asks := &model{side: book.Bids, levels: map[int]int{}}, &model{side: book.Asks, levels: map[int]int{}}
		var b book.Book
		var history []book.Book
		var models [][2]*model
		for step := range rapid.IntRange(1, 24).Draw(t, "steps") {
			if step > 0 && random.IntN(5) == 0 { // Edit an old book, whose pages later ones have written to.
				old := random.IntN(step)
				b, bids, asks = history[old], models[old][book.Bids].clone(), models[old][book.Asks].clone()
			}
			switch depth := 1 + random.IntN(span); random.IntN(8) {
			case 0:
				b = b.Cut(depth)
				bids.cut(depth)
				asks.cut(depth)
			case 1:
				bids.edge, asks.edge = 0, 0
				b = b.Slide(bids.apply(changes()), asks.apply(changes()), depth)
				bids.cut(depth)
				asks.cut(depth)
			default:
				scratch := [2][]book.Level{bids.apply(changes()), asks.apply(changes())}
				b = b.Apply(scratch[0], scratch[1])
				clear(scratch[0]) // The caller goes on using them.
				clear(scratch[1])
			}
			for _, m := range []*model{bids, asks} {
				edge, limited := b.Edge(m.side)
				require.Equal(t, units(m.edge), edge)
				require.Equal(t, m.edge != 0, limited)
			}
			history, models = append(history, b), append(models, [2]*model{bids.clone(), asks.clone()})
		}
		for i, b := range history {
			for _, m := range models[i] {
				side, want := m.side, m.want()
				require.True(t, slices.Equal(want, slices.Collect(b.Levels(side))), "step %d, side %d", i, side)
				require.Equal(t, len(want), b.Len(side))
				if best, ok := b.Best(side); assert.Equal(t, len(want) > 0, ok) && ok {
					require.Equal(t, want[0], best)
				}
			}
		}
	})
}

func TestCrossed(t *testing.T) {
	with := func(bid, ask int) book.Book {
		return book.Book{}.Apply([]book.Level{level(bid, 1)}, []book.Level{level(ask, 1)})
	}
	assert.False(t, with(9, 10).Crossed())
	assert.True(t, with(10, 10).Crossed())
	assert.True(t, with(11, 10).Crossed())
	assert.False(t, book.Book{}.Apply([]book.Level{level(9, 1)}, nil).Crossed())
}

func TestEqualComparesLevelsEdgesAndTerms(t *testing.T) {
	with := func(quantity int) book.Book {
		return book.Book{}.Apply(nil, []book.Level{level(1, 1), level(2, quantity)})
	}
	none := book.Minimum{}
	assert.True(t, with(1).Equal(with(1)))
	assert.False(t, with(1).Equal(with(2)))
	assert.False(t, with(1).Equal(with(1).Cut(2)))
	assert.False(t, with(1).Equal(with(1).OfMaker("m", none, none)))
	assert.False(t, with(1).Equal(with(1).OfMaker("", none, book.Minimum{Base: units(1)})))
}

func deep(levels int) book.Book {
	asks := make([]book.Level, levels)
	for i := range asks {
		asks[i] = level(i+1, 1)
	}
	return book.Book{}.Apply(nil, asks)
}

func TestASideIsCappedAndItsEdgeMovesIn(t *testing.T) {
	b := deep(book.MaxLevels + 5)
	assert.Equal(t, book.MaxLevels, b.Len(book.Asks))
	edge, _ := b.Edge(book.Asks)
	assert.Equal(t, units(book.MaxLevels), edge)
}

func TestAChangeCopiesOnePathAtMost(t *testing.T) {
	b, change := deep(50_000), make([]book.Level, 1)
	allocations := func(price int) float64 {
		return testing.AllocsPerRun(1000, func() {
			change[0] = level(price, 2)
			b = b.Apply(nil, change)
		})
	}
	assert.LessOrEqual(t, allocations(7), 2.0, "the book and its top")
	assert.LessOrEqual(t, allocations(7000), 6.0, "the book, a leaf, and one for each of four branches")
}

func TestAMarketMayRunThroughADeepBookAndBack(t *testing.T) {
	const levels = 10_000
	full := deep(levels)
	b := full
	for price := 1; price <= levels; price++ {
		best, _ := b.Best(book.Asks)
		require.Equal(t, level(price, 1), best)
		b = b.Apply(nil, []book.Level{level(price, 0)})
	}
	require.True(t, b.Equal(book.Book{}))
	for price := levels; price > 0; price-- {
		b = b.Apply(nil, []book.Level{level(price, 1)})
		best, _ := b.Best(book.Asks)
		require.Equal(t, level(price, 1), best)
	}
	assert.True(t, b.Equal(full))
}

func TestGoroutinesMayEditOneBook(t *testing.T) {
	const levels = 50
	for range 100 {
		shared := deep(levels)
		var editors sync.WaitGroup
		for quantity := 2; quantity < 6; quantity++ {
			editors.Go(func() {
				own := shared
				for price := range levels {
					own = own.Apply(nil, []book.Level{level(price+1, quantity)})
				}
				for got := range own.Levels(book.Asks) {
					assert.Equal(t, units(quantity), got.Quantity)
				}
			})
		}
		editors.Wait()
		require.True(t, shared.Equal(deep(levels)))
	}
}
