package generic_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/feed"
	"github.com/aggregator/aggregator/transport"
	"github.com/aggregator/aggregator/venues/generic"
	"github.com/aggregator/aggregator/venues/internal/venuetest"
)

// Only its address says which book a reply is of, and any part of that may have been a secret.
func TestAReplayNeedsNoSecretOfTheURL(t *testing.T) {
	const origin = venuetest.RESTURL
	for _, c := range []struct{ url, secret string }{
		{origin + "/book/{symbol}?key=open-sesame", "open-sesame"},
		{origin + "/{symbol}?key=open-sesame", origin + "/{symbol}?key=open-sesame"},
		{origin + "/open-sesame/{symbol}.json", "open-sesame"},
		{origin + "/book?pair=spot_{symbol}&f=[b]", origin},
		{origin + "/é/{symbol}", "127.0.0.1:0"},
		{origin + "/book/{symbol}", "http://127.0.0.1"},
		{strings.Replace(origin, "//", "//me:open-sesame@", 1) + "/{symbol}", "open-sesame"},
	} {
		venue, err := generic.New(generic.Options{RESTURL: c.url, Paths: plain})
		require.NoError(t, err)
		venue.Secrets = append(venue.Secrets, strings.Split(c.secret, "{symbol}")...)
		var recorded []transport.Traffic
		venuetest.Run(t, venue, []string{btc, eth}, func(_ *testing.T, x *venuetest.Exchange) {
			x.Monitor.Tap(func(line transport.Traffic) {
				line.Data = slices.Clone(line.Data)
				recorded = append(recorded, line)
			})
			for poll := range 2 {
				x.Reply(eth, http.StatusOK, message("", 0, 20+poll))
				x.Reply(btc, http.StatusOK, message("", 0, 100+poll))
			}
		})
		for _, line := range recorded {
			assert.NotContains(t, line.URL, c.secret)
			assert.NotContains(t, line.URL, "open-sesame")
		}

		blanked, err := generic.New(generic.Options{RESTURL: venue.Blank(c.url), Paths: plain})
		require.NoError(t, err)
		assert.Equal(t, []string{"101", "21"}, replayBids(t, blanked, recorded), c.url)
	}
}

// replayBids returns the best bids of btc and eth at the end of the traffic.
func replayBids(t *testing.T, venue transport.Venue, recorded []transport.Traffic) (bids []string) {
	traffic := func(yield func(transport.Traffic, error) bool) {
		for _, line := range recorded {
			if !yield(line, nil) {
				return
			}
		}
	}
	finished := make(chan struct{})
	f, err := transport.Replay(venue, []transport.Instrument{{Name: btc}, {Name: eth}}, traffic,
		transport.Playback{Hold: true, Finished: func() { close(finished) }}, transport.Options{})
	require.NoError(t, err)
	watcher := feed.Watch(t.Context(), "replay", f, feed.Options{})
	defer func() { require.NoError(t, watcher.Close(context.Background())) }()
	<-finished
	for _, instrument := range []string{btc, eth} {
		market := transport.Load(watcher.Cell()).Market(instrument, time.Now())
		for b := range market.Books() {
			best, _ := b.Best(book.Bids)
			bids = append(bids, best.Price.String())
		}
	}
	return bids
}
