//go:build linux

package bench_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	aggregatorv1 "github.com/aggregator/aggregator/api/aggregator/v1"
	"github.com/aggregator/aggregator/internal/bench"
)

// BenchmarkCalls compares Quote calls a second at 32 callers with those of an empty handler. The
// quote takes ten levels from six venues, each of which sends 100 updates a second, in our turns only.
func BenchmarkCalls(b *testing.B) {
	const venues, callers, turn, tick = 6, 32, 400 * time.Millisecond, 10 * time.Millisecond
	var feeds []ladderVenue
	var all []*venue
	for i := range venues {
		feeds = append(feeds, startLadders(b, 1, 200))
		all = append(all, feeds[i].venue)
	}
	service, empty := startService(b, all...), startBare(b, relaying{})
	name, _ := instrument(0)
	request := &aggregatorv1.QuoteRequest{
		Instrument: name, Side: aggregatorv1.Side_SIDE_BUY, Size: &aggregatorv1.QuoteRequest_BaseAmount{BaseAmount: "2.4"},
	}

	// call keeps the callers calling while meanwhile runs.
	call := func(server *child, legs int, meanwhile func()) (perSecond, cpuNanoseconds float64) {
		var calls atomic.Int64
		var over atomic.Bool
		var group errgroup.Group
		began := time.Now()
		cpu := server.cpu(func() {
			for range callers {
				group.Go(func() error {
					for ; !over.Load(); calls.Add(1) {
						quote, err := server.client.Quote(b.Context(), request)
						if err != nil {
							return err
						} else if len(quote.GetLegs()) != legs {
							return fmt.Errorf("a quote of %d legs: %v", len(quote.GetLegs()), quote)
						}
					}
					return nil
				})
			}
			meanwhile()
			over.Store(true)
			require.NoError(b, group.Wait())
		})
		return float64(calls.Load()) / time.Since(began).Seconds(), float64(cpu) / float64(calls.Load())
	}
	medians := bench.Medians{}
	for b.Loop() {
		ours, ourCPU := call(service, venues, func() {
			for start, n := time.Now(), time.Duration(0); n < turn; n += tick {
				for _, feed := range feeds {
					feed.step(0)
					feed.flush()
				}
				time.Sleep(time.Until(start.Add(n + tick)))
			}
		})
		theirs, theirCPU := call(empty, 0, func() { time.Sleep(turn) })
		medians.AddPair("calls/s", ours, theirs)
		medians.AddPair("server-ns/call", ourCPU, theirCPU)
		medians.Add("ratio", ours/theirs)
	}
	service.await(all...)
	medians.Report(b)
}
