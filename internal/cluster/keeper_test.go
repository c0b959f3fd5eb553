package cluster

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aggregator/aggregator/internal/cluster/lock"
)

// remote is a table of locks that can be down or slow.
type remote struct {
	lock.Locker
	down  atomic.Bool
	delay time.Duration // of taking and releasing
}

type remoteSession struct {
	lock.Session
	remote *remote
}

var errDown = errors.New("the database is down")

func (r *remote) Open(ctx context.Context) (lock.Session, error) {
	if r.down.Load() {
		return nil, errDown
	}
	s, err := r.Locker.Open(ctx)
	return remoteSession{s, r}, err
}

func (s remoteSession) Ping(ctx context.Context) error {
	if s.remote.down.Load() {
		s.Close()
		return errDown
	}
	return s.Session.Ping(ctx)
}

func (s remoteSession) TryLock(ctx context.Context, key string) (uint64, error) {
	if !sleep(ctx, s.remote.delay) {
		s.Close()
		return 0, ctx.Err()
	}
	return s.Session.TryLock(ctx, key)
}

func (s remoteSession) Unlock(ctx context.Context, key string, epoch uint64) error {
	if !sleep(ctx, s.remote.delay) {
		s.Close()
		return ctx.Err()
	}
	return s.Session.Unlock(ctx, key, epoch)
}

// nodeOn returns a lone node whose session is open. Its keeper does not run.
func nodeOn(t *testing.T, table *lock.Table) (*Node, *remote) {
	n, err := New(nil, Options{})
	require.NoError(t, err)
	database := &remote{Locker: table.Locker()}
	n.keeper = newKeeper(n, database)
	n.keeper.reopen(t.Context())
	return n, database
}

func mustTake(t *testing.T, n *Node, label string) *Term {
	t.Helper()
	term, err := n.Join(label).Take(t.Context())
	require.NoError(t, err)
	return term
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestALoneNodeHoldsEveryVenueAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, err := New(nil, Options{})
		require.NoError(t, err)
		seat, started := n.Join("kraken"), time.Now()
		_, follows := seat.Follow(FollowOptions{})
		assert.False(t, follows)
		first, err := seat.Take(t.Context())
		require.NoError(t, err)
		assert.Equal(t, started, time.Now())

		time.AfterFunc(time.Second, seat.Leave)
		second := mustTake(t, n, "kraken")
		assert.GreaterOrEqual(t, time.Since(started), time.Second, "a second seat waits for the first to leave")
		assert.Greater(t, second.Epoch(), first.Epoch())

		first.Release()
		assert.Nil(t, n.keeper.take(seat), "a late release must not free its successor's lock")
		assert.EqualValues(t, 1, n.Counters()["locks_released"])
		assert.Empty(t, n.Problems())
	})
}

func TestAfterAnOutageOwnersGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table lock.Table
		n, database := nodeOn(t, &table)
		go n.keeper.run(t.Context())
		term := mustTake(t, n, "kraken")
		before := term.Epoch()

		database.down.Store(true)
		pass(checkEvery)
		require.Len(t, n.Problems(), 1)
		since := n.Problems()[0].Since
		pass(time.Minute)
		assert.Equal(t, "postgres", n.Problems()[0].Component)
		assert.Equal(t, since, n.Problems()[0].Since)

		database.down.Store(false)
		pass(checkEvery)
		assert.Empty(t, n.Problems())
		assert.NoError(t, term.Err())
		assert.Greater(t, term.Epoch(), before)
		rival, _ := nodeOn(t, &table)
		assert.Nil(t, rival.keeper.take(rival.Join("kraken")))

		back := time.Now()
		mustTake(t, n, "okx")
		assert.Equal(t, 5*time.Second, time.Since(back).Round(100*time.Millisecond))
	})
}

func TestAnOwnerThatFindsItsLockTakenStepsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table lock.Table
		n, database := nodeOn(t, &table)
		go n.keeper.run(t.Context())
		lost, kept := mustTake(t, n, "kraken"), mustTake(t, n, "okx")
		database.down.Store(true)
		rival, _ := nodeOn(t, &table)
		mustTake(t, rival, "kraken")
		database.down.Store(false)

		<-lost.Lost()
		assert.ErrorIs(t, lost.Err(), errLockTaken)
		lost.Release()
		third, _ := nodeOn(t, &table)
		assert.Nil(t, third.keeper.take(third.Join("kraken")))
		assert.NoError(t, kept.Err())
		assert.EqualValues(t, 1, n.Counters()["venues_lost"])
		assert.Zero(t, n.Counters()["locks_released"]+n.Counters()["locks_force_closed"])
	})
}

func TestAnUnconfirmedReleaseClosesTheSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table lock.Table
		n, database := nodeOn(t, &table)
		first, second := mustTake(t, n, "kraken"), mustTake(t, n, "okx")
		database.delay = time.Hour
		started := time.Now()
		first.Release()
		second.Release()
		assert.Equal(t, statementTimeout, time.Since(started))
		assert.EqualValues(t, 1, n.Counters()["locks_force_closed"])
		assert.Zero(t, n.Counters()["locks_released"])
		rival, _ := nodeOn(t, &table)
		assert.NotNil(t, rival.keeper.take(rival.Join("kraken")))
	})
}

func TestALockThatArrivesDuringShutdownIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table lock.Table
		n, database := nodeOn(t, &table)
		mustTake(t, n, "okx")
		database.delay = time.Second
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := n.Join("kraken").Take(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.EqualValues(t, 1, n.Counters()["locks_released"])
		rival, _ := nodeOn(t, &table)
		assert.NotNil(t, rival.keeper.take(rival.Join("kraken")))
		assert.Nil(t, rival.keeper.take(rival.Join("okx")), "the session must survive")
	})
}
