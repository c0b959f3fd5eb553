package pricing

import (
	"slices"

	"github.com/aggregator/aggregator/book"
)

// Level is all that the sources offer at one price, before fees.
type Level struct {
	Price, Quantity Amount
	Shares          []Share // in the order of venues and then makers; empty with only one source
}

// Share is the part of a level that one venue or maker holds.
type Share struct {
	Venue, Maker string
	Quantity     Amount
}

// Levels returns up to depth levels of one side of the merged book, best price first.
func (v View) Levels(side book.Side, depth int) []Level {
	type head struct {
		level book.Level
		open  bool
	}
	ladders := v.ladders(side, make([]ladder, 0, usualLadders))
	heads := make([]head, len(ladders))
	for i := range ladders {
		heads[i].level, heads[i].open = ladders[i].top.Next()
	}
	levels := make([]Level, 0, max(0, min(depth, v.size(side))))
	var shares []Share // the levels' shares are cut from one array
	if len(v.Sources) > 1 {
		shares = make([]Share, 0, cap(levels))
	}
	for len(levels) < depth {
		var best head
		for _, h := range heads {
			if h.open && (!best.open || better(side, h.level.Price, best.level.Price)) {
				best = h
			}
		}
		if !best.open {
			break
		}
		level := Level{Price: amountOf(best.level.Price), Quantity: Amount{places: book.Places}}
		for i := range heads {
			if h, l := &heads[i], &ladders[i]; h.open && h.level.Price == best.level.Price {
				quantity := amountOf(h.level.Quantity)
				level.Quantity.units.add(&quantity.units)
				if shares != nil {
					shares = append(shares, Share{l.source.Venue, l.maker, quantity})
				}
				h.level, h.open = l.top.Next()
			}
		}
		level.Shares, shares = slices.Clip(shares), shares[len(shares):]
		levels = append(levels, level)
	}
	return levels
}

func (v View) size(side book.Side) (levels int) {
	for i := range v.Sources {
		for b := range v.Sources[i].Market.Books() {
			levels += b.Len(side)
		}
	}
	return levels
}

// Crossed reports whether one venue bids at or above another's ask. Makers of one venue do not count.
func (v View) Crossed() bool {
	for i := range v.Sources {
		bid, ok := v.Sources[i].bestPrice(book.Bids)
		for j := 0; ok && j < len(v.Sources); j++ {
			if ask, offered := v.Sources[j].bestPrice(book.Asks); offered && i != j && !bid.Less(ask) {
				return true
			}
		}
	}
	return false
}
