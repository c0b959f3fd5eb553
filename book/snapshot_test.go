package book_test

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/aggregator/aggregator/book"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

func with(s book.Snapshot, first book.Market) book.Snapshot {
	s.Set(0, &first)
	return s
}

func TestABookExpiresByItsConnectionAndItsOwnQuiet(t *testing.T) {
	market := book.Serving(deep(1))
	market.Heard, market.Quiet, market.Connection = epoch, 90*time.Second, 2
	base := with(book.NewSnapshot([]string{"A-B"}, 10*time.Second), market)
	for name, c := range map[string]struct{ connection, heard, now, age int }{
		"its own message confirms it":       {2, 0, 9, 9},
		"nothing confirms it":               {2, 0, 10, -1},
		"its connection confirms it":        {2, 60, 61, 1},
		"another connection does not":       {1, 60, 61, -1},
		"the connection counts up to quiet": {2, 99, 99, 9},
		"and no longer":                     {2, 100, 100, -1},
	} {
		snapshot := base
		snapshot.Hear(c.connection, second(c.heard))
		got := snapshot.Market("A-B", second(c.now))
		if c.age < 0 {
			assert.Equal(t, book.Stale, got.Reason, name)
			assert.Empty(t, slices.Collect(got.Books()), name)
		} else {
			assert.Equal(t, time.Duration(c.age)*time.Second, got.Age, name)
			assert.Len(t, slices.Collect(got.Books()), 1, name)
		}
	}
}

func TestASnapshotAlwaysSaysWhy(t *testing.T) {
	fresh := book.NewSnapshot([]string{"A-B"}, time.Second)
	assert.Equal(t, book.Starting, fresh.Market("A-B", epoch).Reason)
	assert.Equal(t, book.Rejected, fresh.Market("C-D", epoch).Reason)
	assert.Equal(t, book.Rejected, book.Snapshot{}.Market("C-D", epoch).Reason)
	assert.Equal(t, book.Withheld(book.Ended, "over"), book.Unavailable(book.Ended, "over").Market("C-D", epoch))
}

func TestRevisionRisesOnlyWithTheBooksAndAcrossFeeds(t *testing.T) {
	revision := func(s book.Snapshot) uint64 { return s.Market("A-B", epoch).Revision }
	market := book.Serving(deep(1))
	first := with(book.NewSnapshot([]string{"A-B"}, 0), market)
	market.Heard = epoch
	assert.Equal(t, revision(first), revision(with(first, market)))
	changed := with(first, book.Serving(deep(2)))
	assert.Greater(t, revision(changed), revision(first))
	assert.Greater(t, revision(with(book.NewSnapshot([]string{"A-B"}, 0), market)), revision(changed))
}

func TestSinceYieldsExactlyWhatWasReplaced(t *testing.T) {
	names := make([]string, 700)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	indexes := rapid.SliceOf(rapid.IntRange(0, len(names)-1))
	rapid.Check(t, func(t *rapid.T) {
		old := book.NewSnapshot(names, 0)
		for _, i := range indexes.Draw(t, "before") {
			old.Set(i, new(book.Withheld(book.Halted, "")))
		}
		next, want := old, map[string]bool{}
		for _, i := range indexes.Draw(t, "after") {
			next.Set(i, new(book.Withheld(book.Lagging, names[i])))
			want[names[i]] = true
		}
		require.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(next.Since(old)))
		for name := range want {
			require.Equal(t, name, next.Market(name, epoch).Detail)
			require.NotEqual(t, book.Lagging, old.Market(name, epoch).Reason)
		}
	})
}

func TestInstrumentNames(t *testing.T) {
	for want, typed := range map[string]string{"BTC-USD": "btc/usd", "1INCH-USDC.E": " 1inch-usdc.e ", "币安人生-USDT": "币安人生-USDT"} {
		got, err := book.ParseInstrument(typed)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, typed := range []string{"", "BTCUSD", "BTC-", "A-B-C", "BTC -USD", "\x1b[2J-USD"} {
		_, err := book.ParseInstrument(typed)
		assert.ErrorContains(t, err, "BASE-QUOTE", typed)
	}
}
