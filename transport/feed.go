package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/feed"
)

// Options tune a venue's feed. The zero value gives the defaults.
type Options struct {
	// MaxAge is how long a book is served without being confirmed: 10s, or 30s for a polled venue.
	MaxAge time.Duration
	// MaxQuiet is how long other messages on its connection may confirm a book: 90s.
	MaxQuiet time.Duration
	// MaxLag is how much later than usual a delta may arrive: 5s.
	MaxLag time.Duration
	// MaxFailures ends the feed at that many failures in a row. By default it never gives up.
	MaxFailures int
	// Interval is the time between polls: 2s, or half of MaxAge if that is less.
	Interval time.Duration

	// Proxy carries both WebSocket and REST. By default HTTPS_PROXY and its kin decide.
	Proxy       *url.URL
	DialContext func(ctx context.Context, network, address string) (net.Conn, error)

	Monitor *Monitor
	Budget  *Budget
}

func (o Options) withDefaults(venue Venue) Options {
	if venue.URL == "" {
		o.MaxAge = cmp.Or(o.MaxAge, 30*time.Second)
	}
	o.MaxAge = cmp.Or(o.MaxAge, 10*time.Second)
	o.MaxQuiet = cmp.Or(o.MaxQuiet, 90*time.Second)
	o.MaxLag = cmp.Or(o.MaxLag, 5*time.Second)
	o.Interval = cmp.Or(o.Interval, min(2*time.Second, o.MaxAge/2))
	o.Monitor = cmp.Or(o.Monitor, new(Monitor))
	o.Budget = cmp.Or(o.Budget, new(Budget))
	if o.DialContext == nil {
		o.DialContext = new(net.Dialer).DialContext
	}
	return o
}

func (o Options) proxy() func(*http.Request) (*url.URL, error) {
	if o.Proxy != nil {
		return http.ProxyURL(o.Proxy)
	}
	return http.ProxyFromEnvironment
}

// Live returns the feed of a venue's books. Nothing connects until the feed is read.
func Live(venue Venue, instruments []Instrument, opts Options) (feed.Feed[book.Snapshot], error) {
	opts = opts.withDefaults(venue)
	instruments, err := venue.Resolve(instruments)
	if err != nil {
		return feed.Feed[book.Snapshot]{}, err
	}
	if min(opts.MaxAge, opts.MaxQuiet, opts.MaxLag, opts.Interval) < 0 {
		return feed.Feed[book.Snapshot]{}, errors.New("a duration in the options is negative")
	}
	return feed.Feed[book.Snapshot]{
		MaxAge: opts.MaxAge,
		Run: func(ctx context.Context, pub *feed.Publisher[book.Snapshot]) error {
			opts.Budget.start(venue.Limits)
			return newWriter(ctx, venue, instruments, opts, pub, opts.MaxAge).run(ctx)
		},
	}, nil
}

// Resolve returns the instruments with their usual names, and with the venue's symbols filled in.
func (v Venue) Resolve(instruments []Instrument) ([]Instrument, error) {
	if len(instruments) == 0 {
		return nil, errors.New("no instruments")
	}
	resolved := make([]Instrument, len(instruments))
	seen := map[string]bool{}
	for i, instrument := range instruments {
		name, err := book.ParseInstrument(instrument.Name)
		if err != nil {
			return nil, err
		}
		if seen[name] {
			return nil, fmt.Errorf("%s is listed twice", name)
		}
		if base, quote, _ := strings.Cut(name, "-"); instrument.Symbol == "" {
			if instrument.Symbol, err = v.Symbol(base, quote); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		seen[name], resolved[i] = true, Instrument{name, instrument.Symbol}
	}
	return resolved, nil
}

// Load returns the snapshot in a venue's cell. If the cell is empty, the snapshot says why.
func Load(cell *feed.Cell[book.Snapshot]) book.Snapshot {
	snapshot, cause := cell.Load()
	switch {
	case cause == nil:
		return snapshot
	case errors.Is(cause, feed.ErrStarting):
		return book.Unavailable(book.Starting, cause.Error())
	case errors.Is(cause, feed.ErrStale):
		return book.Unavailable(book.Stale, cause.Error())
	case errors.As(cause, new(*feed.Ending)):
		return book.Unavailable(book.Ended, cause.Error())
	default:
		return book.Unavailable(book.Disconnected, cause.Error())
	}
}

// run starts the feed's goroutines, and returns when they and their sockets are gone.
func (w *writer) run(ctx context.Context) error {
	client := w.newHTTPClient()
	defer client.CloseIdleConnections()
	ctx, helpers := w.newCrew(ctx)
	defer helpers.dismiss()

	w.startSweeping(ctx, helpers)
	for range fetchers {
		helpers.start(func() { w.keepFetching(ctx, client) })
	}
	if err := w.sitOutBan(ctx); err != nil {
		return err
	}
	if w.venue.Catalog != nil {
		tried := make(chan struct{})
		helpers.start(func() { w.keepListing(ctx, client, tried) })
		select {
		case <-tried:
		case <-ctx.Done():
		case <-time.After(catalogWait):
		}
	}
	if w.polled() {
		return w.keepPolling(ctx)
	}
	for {
		if err := w.connectAll(ctx); ctx.Err() != nil || !errors.Is(err, context.Canceled) {
			return err
		}
	}
}

// connectAll spreads the books over connections, and keeps those up until the slots are replaced.
func (w *writer) connectAll(ctx context.Context) error {
	ctx, replan := context.WithCancel(ctx)
	defer replan()
	var slots []*slot
	w.do(func() { slots, w.replan = w.slots, replan })

	connections, ctx := errgroup.WithContext(ctx)
	for index, share := range slices.Collect(slices.Chunk(slots, cmp.Or(w.venue.Limits.Books, len(slots)))) {
		connections.Go(func() error {
			defer w.pub.Recover()
			return w.keepConnected(ctx, index, share)
		})
	}
	return connections.Wait()
}

// crew is the goroutines that work beside a feed's own. Their panics end the feed, not the process.
type crew struct {
	pub     *feed.Publisher[book.Snapshot]
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (w *writer) newCrew(ctx context.Context) (context.Context, *crew) {
	ctx, cancel := context.WithCancel(ctx)
	return ctx, &crew{pub: w.pub, cancel: cancel}
}

func (c *crew) start(work func()) {
	c.running.Go(func() {
		defer c.pub.Recover()
		work()
	})
}

func (c *crew) dismiss() {
	c.cancel()
	c.running.Wait()
}
