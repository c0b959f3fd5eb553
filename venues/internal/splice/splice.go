// Package splice keeps a book's deltas while its snapshot is fetched by REST.
package splice

import "github.com/aggregator/aggregator/transport"

// A sync may never succeed, so the buffer is bounded. Dropping its oldest deltas is safe: it only
// makes an older snapshot unusable.
const (
	capacity  = 20_000 // levels, of 32 bytes each
	deltaCost = 4      // what a delta takes beside its levels
)

// Delta is a change, and the oldest snapshot that it can follow.
type Delta struct {
	transport.Change
	After uint64 // that snapshot's position
}

// Buffer holds the newest deltas of one book, with no hole between them. The zero value is empty.
type Buffer struct {
	deltas []Delta
	size   int
}

// Add keeps a copy of a change that can follow a snapshot at the position after, or a later one.
func (b *Buffer) Add(change *transport.Change, after uint64) {
	b.deltas = append(b.deltas, Delta{change.Clone(), after})
	b.size += cost(change)
	for b.size > capacity && len(b.deltas) > 1 {
		b.size -= cost(&b.deltas[0].Change)
		b.deltas[0] = Delta{}
		b.deltas = b.deltas[1:]
	}
}

func cost(change *transport.Change) int { return deltaCost + len(change.Bids) + len(change.Asks) }

// Oldest returns the position of the oldest snapshot that the deltas can follow, if there are any.
func (b *Buffer) Oldest() (position uint64, ok bool) {
	if len(b.deltas) == 0 {
		return 0, false
	}
	return b.deltas[0].After, true
}

// Splice serves a snapshot with the deltas that are newer than it, and empties the buffer.
// It reports whether the book is live.
func (b *Buffer) Splice(sub *transport.Subscription, snapshot *transport.Change, depth int) bool {
	live := sub.Replace(snapshot, depth)
	for i := range b.deltas {
		if delta := &b.deltas[i].Change; live && delta.Position > snapshot.Position {
			live = sub.Update(delta, 0)
		}
	}
	b.Clear()
	return live
}

// Clear empties the buffer.
func (b *Buffer) Clear() { *b = Buffer{} }
