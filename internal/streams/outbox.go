package streams

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	aggregatorv1 "github.com/aggregator/aggregator/api/aggregator/v1"
	"github.com/aggregator/aggregator/internal/clients"
	"github.com/aggregator/aggregator/internal/queue"
)

const (
	heartbeatAfter = time.Second
	// maxMessage keeps a message well within the 4 MiB that gRPC clients accept by default.
	maxMessage  = 1 << 20
	maxRefusals = 1000
)

var backlogRoom = queue.Room{Entries: 1024, Bytes: 4 << 20}

// outbox holds what one client has yet to be sent.
type outbox struct {
	client *clients.Client
	counts *counters
	wake   signal
	// A refusal is a reply to a command, so it is neither replaced nor held by a pause.
	refusals chan *aggregatorv1.Update

	mu      sync.Mutex
	queue   *queue.Queue[*payload]
	closing bool
}

func newOutbox(client *clients.Client, counts *counters) *outbox {
	return &outbox{
		client: client, counts: counts, wake: newSignal(),
		refusals: make(chan *aggregatorv1.Update, maxRefusals),
		queue:    queue.New[*payload](backlogRoom),
	}
}

func (o *outbox) put(slot *queue.Topic, p *payload, kinds queue.Kinds) {
	o.mu.Lock()
	replaced := o.queue.Put(slot, p, kinds)
	o.client.Pending.Store(uint32(o.queue.Len()))
	o.mu.Unlock()
	if replaced {
		o.client.Missed.Add(1)
		o.counts.replaced.Add(1)
		return
	}
	o.wake.raise()
}

func (o *outbox) remove(slot *queue.Topic) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.counts.abandoned.Add(uint64(o.queue.Remove(slot)))
	o.client.Pending.Store(uint32(o.queue.Len()))
}

// refuse waits while too many refusals are unread, which holds up only this client's commands.
func (o *outbox) refuse(ctx context.Context, id uint32, err error) {
	o.counts.refused.Add(1)
	s := status.Convert(err)
	refusal := &aggregatorv1.Update_Refusal{Refusal: &aggregatorv1.Refusal{Code: uint32(s.Code()), Detail: s.Message()}}
	select {
	case o.refusals <- &aggregatorv1.Update{TopicId: id, Answer: refusal, Time: timestamppb.Now()}:
		o.wake.raise()
	case <-ctx.Done():
	}
}

func (o *outbox) setPaused(paused bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue.SetPaused(paused && !o.closing)
	o.client.Paused.Store(o.queue.Paused())
	o.wake.raise()
}

// close makes deliver return once all is sent, what a pause held included.
func (o *outbox) close() {
	o.mu.Lock()
	o.closing = true
	o.mu.Unlock()
	o.setPaused(false)
}

// deliver sends updates and heartbeats until ctx ends, a send fails, or the outbox is closed and empty.
func (o *outbox) deliver(ctx context.Context, send func(message) error) error {
	// Everything raises one signal, and the timer is not moved at each send: a select and a reset
	// would be a good part of what a delivery costs.
	defer context.AfterFunc(ctx, o.wake.raise)()
	heartbeat := time.AfterFunc(heartbeatAfter, o.wake.raise)
	defer heartbeat.Stop()
	lastSent := time.Now()
	rings := lastSent

	var entries []queue.Entry[*payload]
	for ctx.Err() == nil {
		b := o.take(entries[:0])
		entries = b.entries
		switch {
		case len(b.refusals)+len(entries) > 0, !b.paused && !b.closing && b.time.Sub(lastSent) >= heartbeatAfter:
			if err := o.send(b, send); err != nil {
				return err
			}
			clear(entries)
			lastSent = b.time
		case b.closing:
			return clients.ErrShuttingDown
		}
		if !b.paused && !b.time.Before(rings) {
			rings = lastSent.Add(heartbeatAfter)
			heartbeat.Reset(time.Until(rings))
		}
		if !b.more {
			<-o.wake
		}
	}
	return context.Cause(ctx)
}

// batch is one message's worth of an outbox, and its state at that time.
type batch struct {
	time            time.Time
	refusals        []*aggregatorv1.Update
	entries         []queue.Entry[*payload]
	paused, closing bool
	more            bool // Whether to look again without being woken.
}

func (o *outbox) take(into []queue.Entry[*payload]) batch {
	o.mu.Lock()
	defer o.mu.Unlock()
	b := batch{time: time.Now(), entries: o.queue.Take(into, maxMessage), paused: o.queue.Paused(), closing: o.closing}
	// With the lock held, so that a refusal goes before the updates of a later topic with its id.
	for range len(o.refusals) {
		b.refusals = append(b.refusals, <-o.refusals)
	}
	b.more = b.closing || len(b.entries) > 0 && o.queue.Len() > 0
	o.client.Pending.Store(uint32(o.queue.Len()))
	return b
}

func (o *outbox) send(b batch, send func(message) error) error {
	updates := b.refusals
	for _, e := range b.entries {
		updates = append(updates, updateOf(e, b.time))
	}
	if err := send(message{updates, timestamppb.New(b.time)}); err != nil {
		o.counts.abandoned.Add(uint64(len(b.entries)))
		return err
	}
	o.client.Delivered.Add(uint64(len(b.entries)))
	return nil
}
