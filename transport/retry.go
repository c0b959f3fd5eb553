package transport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/aggregator/aggregator/book"
)

const (
	firstRetry   = 250 * time.Millisecond
	slowestRetry = 30 * time.Second
	// goodStretch of data resets a backoff. A handshake does not, or a venue that accepts and then
	// drops us would be dialled at full speed for ever.
	goodStretch = 30 * time.Second
)

// retry paces the attempts at one thing. The zero value is ready.
type retry struct {
	backoff   *backoff.ExponentialBackOff
	failures  int // in a row
	goodSince time.Time
}

func (r *retry) succeed(now time.Time) {
	if r.goodSince.IsZero() {
		r.goodSince = now
	}
}

// fail returns how long to wait after a failure. Things were last known to be well at goodUntil.
func (r *retry) fail(goodUntil time.Time, err error) time.Duration {
	if r.backoff == nil || !r.goodSince.IsZero() && goodUntil.Sub(r.goodSince) >= goodStretch {
		r.failures = 0
		r.backoff = backoff.NewExponentialBackOff(
			backoff.WithInitialInterval(firstRetry), backoff.WithMultiplier(2),
			backoff.WithMaxInterval(slowestRetry), backoff.WithMaxElapsedTime(0))
	}
	r.failures++
	r.goodSince = time.Time{}
	pause := min(r.backoff.NextBackOff(), slowestRetry)
	if status, ok := errors.AsType[*statusError](err); ok {
		pause = max(pause, status.wait)
	}
	return pause
}

// backOff waits before a connection's next attempt, or returns the error that ends the feed.
func (w *writer) backOff(ctx context.Context, index int, r *retry, pause time.Duration, cause error) error {
	detail := w.clean(cause.Error())
	switch limit := w.opts.MaxFailures; {
	case errors.Is(cause, ErrFatal):
		return &cleanError{detail, ErrFatal}
	case limit > 0 && r.failures >= limit:
		return fmt.Errorf("gave up at failure %d in a row: %s", r.failures, detail)
	}
	w.pub.Logger().WarnContext(ctx, "will try again", "in", pause.Round(time.Millisecond), "detail", detail)
	w.do(func() { w.redials[index] = w.now.Add(pause); w.noteNextAttempt() })
	defer w.do(func() { delete(w.redials, index); w.noteNextAttempt() })
	return sleep(ctx, pause)
}

var errBanned = errors.New("the venue has told us to keep away for now")

// sitOutBan waits for the end of a ban that an earlier feed with the same budget earned.
func (w *writer) sitOutBan(ctx context.Context) error {
	allowed := &w.opts.Budget.dials
	if w.polled() {
		allowed = &w.opts.Budget.requests
	}
	pause := time.Until(allowed.pausedUntil())
	if pause <= 0 {
		return nil
	}
	w.do(func() {
		for _, s := range w.slots {
			w.withhold(s, nil, book.Disconnected, errBanned.Error())
		}
	})
	return w.backOff(ctx, 0, &retry{}, pause, errBanned)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
