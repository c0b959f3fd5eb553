package feed

import "context"

// Watcher runs a feed for callers that only load its cell.
type Watcher[T any] struct{ pub *Publisher[T] }

// Watch runs f until it ends, ctx is done or the watcher is closed.
func Watch[T any](ctx context.Context, label string, f Feed[T], opts Options) *Watcher[T] {
	pub := newPublisher[T](label, f.MaxAge, opts, func() {})
	pub.start(ctx, f.Run)
	return &Watcher[T]{pub}
}

// Cell returns the feed's cell.
func (w *Watcher[T]) Cell() *Cell[T] { return &w.pub.cell }

// Wait returns how the feed ended, or ctx's error if that is done first.
func (w *Watcher[T]) Wait(ctx context.Context) (*Ending, error) {
	select {
	case <-w.pub.ended:
		return w.pub.ending, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Close withdraws the snapshot and revokes the publisher at once.
// Then it waits for the feed to return, but no longer than ctx allows.
func (w *Watcher[T]) Close(ctx context.Context) error {
	w.pub.end(Stopped, nil)
	return w.pub.wait(ctx)
}
