package feed

import (
	"context"
	"iter"
)

// Stream reads the events of one feed. It is a [Set] of one.
type Stream[T any] struct {
	set  *Set[T]
	cell *Cell[T]
}

// Read runs f until it ends, ctx is done or the stream is closed.
func Read[T any](ctx context.Context, label string, f Feed[T], opts Options) *Stream[T] {
	set := NewSet[T](opts)
	cell, _ := set.Add(ctx, label, f) // a new set refuses nothing
	return &Stream[T]{set, cell}
}

// Cell returns the feed's cell.
func (s *Stream[T]) Cell() *Cell[T] { return s.cell }

// Next waits for the next event. After the ending it returns [ErrClosed].
func (s *Stream[T]) Next(ctx context.Context) (Event[T], error) { return s.set.next(ctx, true) }

// Events yields events up to and including the ending, unless ctx is done first.
func (s *Stream[T]) Events(ctx context.Context) iter.Seq[Event[T]] { return s.set.Events(ctx) }

// Close is [Set.Close].
func (s *Stream[T]) Close(ctx context.Context) error { return s.set.Close(ctx) }
