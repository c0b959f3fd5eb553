// Package feed holds the newest value of something that changes.
//
// A [Feed] runs in its own goroutine and publishes whole snapshots into a [Cell]. Publishing never
// waits for a reader. A slow reader skips snapshots, but never sees an older one after a newer one.
// A snapshot that nothing refreshes in time is withdrawn by a timer. A feed ends once, and what it
// served is withdrawn before the ending is reported.
//
// Only reading a feed runs it: [Read] yields its events, a [Set] yields those of many feeds at one
// point, and [Watch] hands out only the cell and the ending.
package feed

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/trace"
)

// Feed describes a source of snapshots. Each reader runs it anew.
type Feed[T any] struct {
	// MaxAge is how long a snapshot is served unless another follows. Zero means for ever.
	MaxAge time.Duration
	// Run publishes until ctx is done, the source runs out (nil) or it fails (an error).
	// It must not change a snapshot that it has published.
	Run func(ctx context.Context, pub *Publisher[T]) error
}

// Options are a reader's settings. With the zero value, feeds log and trace nothing.
type Options struct {
	Logger         *slog.Logger
	TracerProvider trace.TracerProvider
	// LabelKey is the attribute that holds the label in logs and spans. The default is "feed".
	LabelKey string
}

// Kind says what an Event reports.
type Kind uint8

// A feed's events are any number of Published and Withdrawn, and then one Ended.
const (
	Published Kind = iota + 1
	Withdrawn
	Ended
)

// Event is a change in what a feed serves.
type Event[T any] struct {
	Label    string
	Kind     Kind
	Snapshot T       // when Published
	Cause    error   // when Withdrawn
	Ending   *Ending // when Ended
}
