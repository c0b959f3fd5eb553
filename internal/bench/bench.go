// Package bench measures the service's speed. Absolute times drift, so every figure is a ratio: the
// work and its baseline take turns in one run, and the median over the rounds is reported. Each
// benchmark checks the result of what it timed. docs/performance.md has the method.
package bench

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// turn is the least cost of one side's turn in a round: enough to span several collections.
const turn = 100 * time.Millisecond

// A Lap does some work, and returns what it cost and how many items it was.
type Lap func() (cost time.Duration, items int)

// Compare gives each side a turn in every iteration of b. It reports the medians of their costs for
// an item, as ns/op and baseline-ns/op, and of the ratio between them.
func Compare(b *testing.B, ours, baseline Lap) {
	var costs, baselines, ratios []float64
	for b.Loop() {
		cost, base := ours.Turn(), baseline.Turn()
		costs, baselines, ratios = append(costs, cost), append(baselines, base), append(ratios, cost/base)
	}
	b.ReportMetric(Median(costs), "ns/op")
	b.ReportMetric(Median(baselines), "baseline-ns/op")
	b.ReportMetric(Median(ratios), "ratio")
}

// Turn runs enough laps to measure, and returns the nanoseconds that an item cost.
func (lap Lap) Turn() float64 {
	var total time.Duration
	var count int
	for total < turn {
		cost, items := lap()
		total, count = total+cost, count+items
	}
	return float64(total) / float64(count)
}

// Median returns the middle one of the values.
func Median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// CPU returns the processor time that the whole process, collector included, spends during work.
func CPU(work func()) time.Duration {
	before := processTime()
	work()
	return processTime() - before
}

func processTime() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now); err != nil {
		panic(err)
	}
	return time.Duration(now.Nano())
}
