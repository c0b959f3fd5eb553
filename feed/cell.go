package feed

import (
	"errors"
	"sync/atomic"
)

// Two causes of an empty cell. The others are an [*Ending] and what a feed gives to Withdraw.
var (
	ErrStarting = errors.New("nothing has been published yet")
	ErrStale    = errors.New("nothing was published within the maximum age")
)

// Cell holds a feed's newest snapshot, or nothing and the cause.
type Cell[T any] struct {
	state atomic.Pointer[state[T]]
}

type state[T any] struct {
	snapshot T
	cause    error
}

// Load returns the snapshot, or the cause of there being none.
// It is one atomic read: it takes no lock, allocates nothing and cannot slow the feed.
func (c *Cell[T]) Load() (snapshot T, cause error) {
	s := c.state.Load()
	if s == nil {
		return snapshot, ErrStarting
	}
	return s.snapshot, s.cause
}
