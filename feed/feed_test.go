package feed_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/aggregator/aggregator/feed"
)

type publisher = *feed.Publisher[int]

// puppet is a feed that runs what the test sends it, on the feed's own goroutine.
type puppet chan func(publisher) error

var errFinish = errors.New("finish")

func (p puppet) feed(maxAge time.Duration) feed.Feed[int] {
	return feed.Feed[int]{MaxAge: maxAge, Run: func(ctx context.Context, pub publisher) error {
		for {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case step := <-p:
				if err := step(pub); errors.Is(err, errFinish) {
					return nil
				} else if err != nil {
					return err
				}
			}
		}
	}}
}

func (p puppet) do(step func(publisher) error) {
	p <- step
	synctest.Wait()
}

func (p puppet) publish(n int) { p.do(func(pub publisher) error { pub.Publish(n); return nil }) }
func (p puppet) finish()       { p.do(func(publisher) error { return errFinish }) }

type reader interface {
	Next(context.Context) (feed.Event[int], error)
}

// pending describes the events that a reader has ready.
func pending(t *testing.T, r reader) (events []string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Nanosecond)
	defer cancel()
	for {
		switch e, err := r.Next(ctx); {
		case err != nil:
			return events
		case e.Kind == feed.Published:
			events = append(events, fmt.Sprint(e.Label, " ", e.Snapshot))
		case e.Kind == feed.Withdrawn:
			events = append(events, e.Label+" withdrawn")
		default:
			events = append(events, e.Label+" "+e.Ending.Outcome.String())
		}
	}
}

func cause(cell *feed.Cell[int]) error {
	synctest.Wait()
	_, err := cell.Load()
	return err
}

func TestAStreamSkipsToTheNewestSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := make(puppet)
		stream := feed.Read(t.Context(), "a", p.feed(0), feed.Options{})
		assert.Empty(t, pending(t, stream), "the initial emptiness is not an event")
		require.ErrorIs(t, cause(stream.Cell()), feed.ErrStarting)

		p.publish(1)
		p.publish(2)
		assert.Equal(t, []string{"a 2"}, pending(t, stream))

		why := fmt.Errorf("upstream: %w", &feed.Ending{Outcome: feed.Failed})
		p.do(func(pub publisher) error { pub.Withdraw(why); return nil })
		assert.Equal(t, []string{"a withdrawn"}, pending(t, stream), "a relayed ending is not this feed's")
		assert.Equal(t, why, cause(stream.Cell()))
	})
}

func TestLoadingACellAllocatesNothing(t *testing.T) {
	stream := feed.Read(t.Context(), "a", feed.Feed[int]{Run: func(ctx context.Context, pub publisher) error {
		pub.Publish(7)
		<-ctx.Done()
		return nil
	}}, feed.Options{})
	_, err := stream.Next(t.Context())
	require.NoError(t, err)
	var got int
	assert.Zero(t, testing.AllocsPerRun(100, func() { got, _ = stream.Cell().Load() }))
	assert.Equal(t, 7, got)
	require.NoError(t, stream.Close(t.Context()))
}

func TestTheTimerWithdrawsWhileTheFeedHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := make(puppet)
		cell := feed.Watch(t.Context(), "a", p.feed(time.Minute), feed.Options{}).Cell()
		for range 2 { // a withdrawn feed may publish again, and is timed again
			p.publish(1)
			time.Sleep(40 * time.Second)
			p.publish(2)
			time.Sleep(time.Minute - time.Nanosecond)
			require.NoError(t, cause(cell))
			time.Sleep(time.Nanosecond)
			require.ErrorIs(t, cause(cell), feed.ErrStale)
		}
	})
}

func TestAFeedEndsOnceAfterItsWithdrawal(t *testing.T) {
	boom := errors.New("boom")
	for name, c := range map[string]struct {
		step    func(publisher) error
		outcome feed.Outcome
		text    string
	}{
		"runs out": {func(publisher) error { return errFinish }, feed.RanOut, "the feed ran out"},
		"fails":    {func(publisher) error { return boom }, feed.Failed, "the feed failed: boom"},
		"panics":   {func(publisher) error { panic(boom) }, feed.Panicked, "the feed panicked: boom"},
		"exits":    {func(publisher) error { runtime.Goexit(); return nil }, feed.Failed, "without returning"},
		"a goroutine of its own panics": {func(pub publisher) error {
			go func() { defer pub.Recover(); panic(boom) }()
			return nil
		}, feed.Panicked, "the feed panicked: boom"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := make(puppet)
				stream := feed.Read(t.Context(), "a", p.feed(time.Hour), feed.Options{})
				var kept publisher
				p.do(func(pub publisher) error { kept = pub; pub.Publish(1); return nil })
				require.Equal(t, []string{"a 1"}, pending(t, stream))

				p.do(c.step)
				kept.Publish(2)
				require.NoError(t, stream.Close(t.Context()))
				assert.Equal(t, []string{"a withdrawn", "a " + c.outcome.String()}, pending(t, stream))
				_, err := stream.Next(t.Context())
				require.ErrorIs(t, err, feed.ErrClosed)

				var ending *feed.Ending
				require.ErrorAs(t, cause(stream.Cell()), &ending)
				assert.Contains(t, ending.Error(), c.text)
				if panicked, ok := errors.AsType[*feed.PanicError](ending); assert.Equal(t, c.outcome == feed.Panicked, ok) && ok {
					assert.Equal(t, boom, panicked.Value)
					assert.Contains(t, string(panicked.Stack), "feed_test.go")
				}
			})
		})
	}
}

func TestAWatchReportsTheCauseOfAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		why := errors.New("enough")
		ctx, cancel := context.WithCancelCause(t.Context())
		watcher := feed.Watch(ctx, "a", make(puppet).feed(0), feed.Options{})
		time.AfterFunc(time.Second, func() { cancel(why) })
		ending, err := watcher.Wait(t.Context())
		require.NoError(t, err)
		assert.Equal(t, &feed.Ending{Outcome: feed.Stopped, Err: why}, ending)
		assert.ErrorIs(t, cause(watcher.Cell()), why)
	})
}

func TestAFeedThatIgnoresItsContextCanNeitherPublishNorHangAClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watcher := feed.Watch(t.Context(), "deaf", feed.Feed[int]{Run: func(_ context.Context, pub publisher) error {
			for i := range 10 {
				pub.Publish(i)
				time.Sleep(time.Second)
			}
			return nil
		}}, feed.Options{})
		require.NoError(t, cause(watcher.Cell()))

		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		began := time.Now()
		require.ErrorContains(t, watcher.Close(ctx), "deaf is still running")
		assert.Equal(t, 3*time.Second, time.Since(began))
		require.ErrorContains(t, cause(watcher.Cell()), "stopped")
		assert.NoError(t, watcher.Close(t.Context()))
	})
}

func TestLogsAndSpansCarryTheLabel(t *testing.T) {
	var logs bytes.Buffer
	spans := tracetest.NewSpanRecorder()
	levels := []slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError}
	watcher := feed.Watch(t.Context(), "kraken", feed.Feed[int]{Run: func(ctx context.Context, pub publisher) error {
		for _, level := range levels {
			pub.Logger().Log(ctx, level, "hello")
		}
		_, span := pub.Tracer().Start(ctx, "dial")
		span.End()
		return nil
	}}, feed.Options{
		Logger:         slog.New(slog.NewTextHandler(&logs, &slog.HandlerOptions{Level: slog.LevelDebug})),
		TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)),
		LabelKey:       "venue",
	})
	_, err := watcher.Wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, len(levels), strings.Count(logs.String(), "venue=kraken"))
	require.Len(t, spans.Ended(), 1)
	assert.Equal(t, "kraken dial", spans.Ended()[0].Name())
	assert.Contains(t, spans.Ended()[0].Attributes(), attribute.String("venue", "kraken"))
}
