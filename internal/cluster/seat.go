package cluster

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/aggregator/aggregator/internal/cluster/relay"
	"github.com/aggregator/aggregator/transport"
)

const (
	// Without a database, a lock is only ever in the hands of an earlier seat that is about to leave.
	localRetry = 20 * time.Millisecond
	// How long a node without NATS leaves a free lock to nodes that could share the books.
	yieldFor = 3 * time.Second
	// An owner that has been silent for this long is no longer named.
	ownerSilence = 2 * time.Second
)

// Seat is a node's interest in one venue.
type Seat struct {
	node  *Node
	label string
	owner atomic.Pointer[relay.Owner]
	term  atomic.Pointer[Term] // the latest
}

// Join returns a seat at a venue.
func (n *Node) Join(label string) *Seat { return &Seat{node: n, label: label} }

// Leave releases the seat's term, if it still has one. Any Take must have returned.
func (s *Seat) Leave() {
	if term := s.term.Load(); term != nil {
		term.Release()
	}
	s.owner.Store(nil)
}

// Take waits until this node holds the venue: not at all without a database, and for ever on a
// query node. It fails only when ctx ends, and releases a lock that arrives after that.
func (s *Seat) Take(ctx context.Context) (*Term, error) {
	var term *Term
	switch n := s.node; {
	case n.keeper == nil:
		<-ctx.Done()
	case n.council == nil:
		for term = n.keeper.take(s); term == nil && sleep(ctx, localRetry); {
			term = n.keeper.take(s)
		}
	default:
		term = s.compete(ctx)
	}
	if ctx.Err() != nil {
		if term != nil {
			term.Release()
		}
		return nil, context.Cause(ctx)
	}
	s.owner.Store(nil)
	s.term.Store(term)
	return term, nil
}

// compete tries the lock whenever the council says that it is this node's turn.
func (s *Seat) compete(ctx context.Context) *Term {
	n := s.node
	turns, withdraw := n.council.apply(s.label)
	defer withdraw()
	for yielded := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-turns:
		}
		term := n.keeper.take(s)
		if term != nil && (yielded || n.bus.connected()) {
			return term
		}
		if yielded = term != nil; yielded {
			term.Release()
			sleep(ctx, yieldFor)
		}
	}
}

// Owner returns the other node that holds the venue, and its figures, as a Follow feed last heard
// them. The name is empty if none is known, or if it has left or gone silent.
func (s *Seat) Owner() (node string, stats transport.Stats) {
	owner := s.owner.Load()
	if owner == nil || owner.Left || time.Since(owner.Heard) >= ownerSilence {
		return "", transport.Stats{}
	}
	return owner.Node, owner.Stats
}
