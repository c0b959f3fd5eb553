package streams

import (
	"slices"
	"sync"
	"time"

	"github.com/aggregator/aggregator/internal/queue"
)

// topic is one question, and everyone who asks it.
type topic struct {
	query
	hub   *Hub
	users int // Guarded by the hub's lock.

	mu        sync.Mutex // Held while an answer is worked out, so that answers are queued in order.
	followers []*follower
	outline   outline
	payload   *payload
	excluded  string // From withheldOf.
	found     bool   // Whether its instrument and venues are configured.
}

// follower is one stream's interest in a topic, whose lock guards it.
type follower struct {
	topic    *topic
	outbox   *outbox
	slot     queue.Topic // Guarded by the outbox's lock.
	interval time.Duration

	told   outline // The last answer queued.
	toldAt time.Time
	due    *time.Timer // Set while the interval holds a change back.
}

// join starts a follower with the present answer.
func (t *topic) join(f *follower) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.workOut()
	t.followers = append(t.followers, f)
	t.offer(f, t.payload.time)
}

// leave makes sure that nothing more is queued for a follower.
func (t *topic) leave(f *follower) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.Index(t.followers, f)
	t.followers = slices.Delete(t.followers, i, i+1)
	f.stopWaiting()
}

func (t *topic) refresh() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.workOut()
}

// flush is a last refresh, for which no interval counts.
func (t *topic) flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.workOut()
	for _, f := range t.followers {
		f.interval = 0
		t.offer(f, t.payload.time)
	}
}

// withheld identifies the venues that the last answer left out, unless only a reload can change it.
func (t *topic) withheld() (string, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.excluded, t.found
}

// workOut answers the question, and offers the answer to every follower if it has changed.
func (t *topic) workOut() {
	now, before := time.Now(), t.outline
	update := t.hub.ask(t.question, now)
	t.payload = newPayload(update, now)
	t.excluded, t.found = withheldOf(excludedBy(update)), !notConfigured(update)
	t.outline = outlineOf(update)
	if update.GetQuote() != nil {
		t.outline.selected = selectedBy(t.hub.ask(t.probe, now))
	}
	if t.outline == before {
		t.outline = before // The followers' copies share these strings.
		return
	}
	for _, f := range t.followers {
		t.offer(f, now)
	}
}

// offer queues the last answer if it is news to a follower, now or when its interval allows.
func (t *topic) offer(f *follower, now time.Time) {
	kinds := t.outline.since(&f.told)
	if kinds == 0 {
		f.told = t.outline
		f.stopWaiting()
		return
	}
	if waited := now.Sub(f.toldAt); waited < f.interval && kinds&availabilityChanged == 0 {
		if f.due == nil {
			f.due = time.AfterFunc(f.interval-waited, func() { t.offerDue(f) })
		}
		return
	}
	f.stopWaiting()
	f.told, f.toldAt = t.outline, now
	f.outbox.put(&f.slot, t.payload, kinds)
}

func (t *topic) offerDue(f *follower) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f.due == nil { // It was stopped too late.
		return
	}
	f.stopWaiting()
	if time.Since(t.payload.time) > ageSlack {
		t.workOut()
	}
	t.offer(f, time.Now())
}

func (f *follower) stopWaiting() {
	if f.due != nil {
		f.due.Stop()
		f.due = nil
	}
}
