package feed_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/aggregator/aggregator/feed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func add(t *testing.T, set *feed.Set[int], label string) puppet {
	p := make(puppet)
	_, err := set.Add(t.Context(), label, p.feed(0))
	require.NoError(t, err)
	return p
}

func TestABusyFeedStarvesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := feed.NewSet[int](feed.Options{})
		busy, calm := add(t, set, "busy"), add(t, set, "calm")
		busy.publish(0)
		calm.publish(0)
		var labels []string
		for i := range 3 {
			event, err := set.Next(t.Context())
			require.NoError(t, err)
			labels = append(labels, event.Label)
			busy.publish(i)
		}
		assert.Equal(t, []string{"busy", "calm", "busy"}, labels)
	})
}

func TestALabelIsInUseUntilItsEndingIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := feed.NewSet[int](feed.Options{})
		add(t, set, "a").finish()
		_, err := set.Add(t.Context(), "a", feed.Feed[int]{Run: func(context.Context, publisher) error {
			t.Error("a refused feed ran")
			return nil
		}})
		require.ErrorIs(t, err, feed.ErrLabelInUse)

		assert.Equal(t, []string{"a ran out"}, pending(t, set))
		add(t, set, "a").publish(1)
		assert.Equal(t, []string{"a 1"}, pending(t, set))
	})
}

func TestALoopEndsWithTheLastFeedButNextWaitsForMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := feed.NewSet[int](feed.Options{})
		add(t, set, "a").finish()
		add(t, set, "b")
		require.True(t, set.Stop("b", nil))
		var outcomes []feed.Outcome
		for event := range set.Events(t.Context()) {
			outcomes = append(outcomes, event.Ending.Outcome)
		}
		assert.Equal(t, []feed.Outcome{feed.RanOut, feed.Stopped}, outcomes)

		got := make(chan feed.Event[int])
		go func() {
			event, _ := set.Next(t.Context())
			got <- event
		}()
		synctest.Wait()
		add(t, set, "c").publish(3)
		assert.Equal(t, 3, (<-got).Snapshot)
	})
}

func TestATakenFeedRunsOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := feed.NewSet[int](feed.Options{})
		p := add(t, set, "a")
		p.publish(1)
		stream, ok := set.Take("a")
		require.True(t, ok)
		add(t, set, "a")
		require.NoError(t, set.Close(t.Context()))
		assert.Equal(t, []string{"a stopped"}, pending(t, set))

		assert.Equal(t, []string{"a 1"}, pending(t, stream))
		p.publish(2)
		assert.Equal(t, []string{"a 2"}, pending(t, stream))

		_, err := set.Add(t.Context(), "b", p.feed(0))
		assert.ErrorIs(t, err, feed.ErrClosed)
	})
}

func TestSnapshotsNeverGoBackWhileFeedsAreTakenAndStopped(t *testing.T) {
	counting := feed.Feed[int]{Run: func(ctx context.Context, pub publisher) error {
		for i := 1; ctx.Err() == nil; i++ {
			pub.Publish(i)
		}
		return nil
	}}
	set := feed.NewSet[int](feed.Options{})
	var wg sync.WaitGroup
	for i := range 6 {
		label := strconv.Itoa(i)
		_, err := set.Add(t.Context(), label, counting)
		require.NoError(t, err)
		if i%2 == 0 {
			wg.Go(func() {
				stream, _ := set.Take(label)
				event, err := stream.Next(t.Context())
				assert.NoError(t, err)
				assert.Equal(t, feed.Published, event.Kind)
				assert.NoError(t, stream.Close(t.Context()))
			})
		}
	}
	last := map[string]int{}
	for event := range set.Events(t.Context()) {
		if event.Kind == feed.Published {
			require.Greater(t, event.Snapshot, last[event.Label])
			last[event.Label] = event.Snapshot
			if event.Snapshot > 10_000 && (event.Label[0]-'0')%2 == 1 {
				set.Stop(event.Label, nil)
			}
		}
	}
	wg.Wait()
	require.NoError(t, set.Close(t.Context()))
}
