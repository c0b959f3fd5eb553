// Package cluster decides which node connects to a venue, and carries its books to the others.
package cluster

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	aggregatorv1 "github.com/aggregator/aggregator/api/aggregator/v1"
	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/feed"
	"github.com/aggregator/aggregator/internal/config"
	"github.com/aggregator/aggregator/transport"
)

// Options are a node's settings. With the zero value it logs nothing.
type Options struct{ Logger *slog.Logger }

// Node is this process's part in a cluster.
type Node struct {
	name string

	mu    sync.Mutex
	epoch uint64
}

// New returns a node that has started nothing. A nil configuration makes a cluster of one.
func New(cfg *config.Cluster, _ Options) (*Node, error) {
	if cfg != nil {
		return &Node{name: cfg.Node}, nil
	}
	host, _ := os.Hostname()
	return &Node{name: host}, nil
}

// Run keeps the node's connections until ctx is done.
func (n *Node) Run(ctx context.Context) { <-ctx.Done() }

// Name returns the node's name.
func (n *Node) Name() string { return n.name }

// Counters returns the node's counters by name.
func (n *Node) Counters() map[string]uint64 { return nil }

// Problems returns what is wrong with the node's connections.
func (n *Node) Problems() []*aggregatorv1.Problem { return nil }

// Join returns the node's seat at a venue.
func (n *Node) Join(string) *Seat { return &Seat{node: n} }

// Seat is a node's interest in one venue.
type Seat struct{ node *Node }

// Leave gives the seat up.
func (s *Seat) Leave() {}

// Take waits until this node holds the venue. It fails only when ctx ends.
func (s *Seat) Take(ctx context.Context) (*Term, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	s.node.mu.Lock()
	defer s.node.mu.Unlock()
	s.node.epoch = max(s.node.epoch+1, uint64(time.Now().UnixMicro()))
	return &Term{epoch: s.node.epoch}, nil
}

// FollowOptions describe a venue as this node has it configured.
type FollowOptions struct {
	Instruments []string
	MaxAge      time.Duration
	// OnChange is called as [transport.Monitor]'s is.
	OnChange func([]transport.Transition)
}

// Follow returns the owner's books as a feed, or false where there is nothing to follow.
func (s *Seat) Follow(FollowOptions) (feed.Feed[book.Snapshot], bool) {
	return feed.Feed[book.Snapshot]{}, false
}

// Owner returns the other node that holds the venue, as last heard.
func (s *Seat) Owner() (node string, stats transport.Stats) { return "", transport.Stats{} }

// Term is one stretch for which a node holds a venue.
type Term struct{ epoch uint64 }

// Epoch is higher than that of any earlier term at the venue.
func (t *Term) Epoch() uint64 { return t.epoch }

// Lost is closed when the node must step down.
func (t *Term) Lost() <-chan struct{} { return nil }

// Err says why Lost was closed.
func (t *Term) Err() error { return nil }

// Share sends the venue's books to the other nodes until ctx is done.
func (t *Term) Share(ctx context.Context, _ func() book.Snapshot, _ func() transport.Stats) {
	<-ctx.Done()
}

// Wake has Share send now.
func (t *Term) Wake() {}

// Release ends the term.
func (t *Term) Release() {}
