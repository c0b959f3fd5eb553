package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aggregator/aggregator/internal/cluster/lock"
)

const (
	checkEvery     = 500 * time.Millisecond
	connectTimeout = 5 * time.Second
	// A statement that takes longer, its wait for the session included, costs the session.
	statementTimeout = 2 * time.Second
	// After an outage, the time in which only owners take locks.
	holdOff = 5 * time.Second
)

var errLockTaken = errors.New("another node took the venue's lock while this one had lost its database session")

// keeper holds all the node's locks on one session, and takes them again on the next.
type keeper struct {
	node   *Node
	locker lock.Locker
	health health

	// These two can be read while the database hangs.
	terms   atomic.Pointer[map[string]*Term] // by venue; replaced under mu
	takesAt atomic.Pointer[time.Time]        // nil without a session

	mu      sync.Mutex
	session lock.Session // nil during an outage
}

func newKeeper(n *Node, locker lock.Locker) *keeper {
	k := &keeper{node: n, locker: locker, health: health{component: "postgres", log: n.log}}
	k.terms.Store(&map[string]*Term{})
	return k
}

// run checks the session, which also keeps it from being idle, and replaces one that was lost.
func (k *keeper) run(ctx context.Context) {
	for ok := true; ok; ok = sleep(ctx, checkEvery) {
		if k.takesAt.Load() == nil {
			k.reopen(ctx)
		} else {
			_ = k.use(ctx, func(ctx context.Context, s lock.Session) error { return s.Ping(ctx) })
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.session != nil {
		k.session.Close()
		k.forgetSession()
	}
}

// able reports whether the node may take a venue that it does not hold.
func (k *keeper) able() bool {
	at := k.takesAt.Load()
	return at != nil && !time.Now().Before(*at)
}

// held returns the node's terms by venue, with or without their locks.
func (k *keeper) held() map[string]*Term { return *k.terms.Load() }

// take begins a term, or returns nil. It is never interrupted, which would leave it unknown
// whether the session holds the lock.
func (k *keeper) take(seat *Seat) (term *Term) {
	_ = k.use(context.Background(), func(ctx context.Context, s lock.Session) error {
		if !k.able() || k.held()[seat.label] != nil {
			return lock.ErrTaken
		}
		epoch, err := s.TryLock(ctx, k.key(seat.label))
		if err == nil {
			term = newTerm(seat, epoch)
			k.editTerms(func(terms map[string]*Term) { terms[seat.label] = term })
		}
		return err
	})
	return term
}

// release ends a term. If the database does not confirm that, closing the session frees the lock.
func (k *keeper) release(term *Term) {
	ctx, cancel := context.WithTimeout(context.Background(), statementTimeout)
	defer cancel()
	k.mu.Lock()
	defer k.mu.Unlock()
	label := term.seat.label
	if k.held()[label] != term {
		return
	}
	if k.session != nil {
		switch err := k.session.Unlock(ctx, k.key(label), term.Epoch()); {
		case err == nil:
			k.node.counts.released.Add(1)
		case k.lostSession(err):
			k.node.counts.forced.Add(1)
		}
	}
	k.editTerms(func(terms map[string]*Term) { delete(terms, label) })
}

// reopen starts a session, and takes the locks of the node's terms again.
func (k *keeper) reopen(ctx context.Context) {
	dialCtx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	session, err := k.locker.Open(dialCtx)
	if err != nil {
		if ctx.Err() == nil {
			k.health.fail(err)
		}
		return
	}
	k.mu.Lock()
	k.session = session
	k.mu.Unlock()

	for _, label := range slices.Sorted(maps.Keys(k.held())) {
		if err := k.use(ctx, func(ctx context.Context, s lock.Session) error { return k.retake(ctx, s, label) }); err != nil {
			return
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.session == nil {
		return
	}
	takesAt := time.Now()
	if k.health.heal() {
		takesAt = takesAt.Add(holdOff)
	}
	k.takesAt.Store(&takesAt)
	k.node.rethink()
}

func (k *keeper) retake(ctx context.Context, s lock.Session, label string) error {
	term := k.held()[label]
	if term == nil || term.isLost() { // A lost term must not outbid its successor.
		return nil
	}
	epoch, err := s.TryLock(ctx, k.key(label))
	switch {
	case errors.Is(err, lock.ErrTaken):
		term.lose(errLockTaken, &k.node.counts.deposed)
		return nil
	case err == nil:
		term.epoch.Store(epoch)
	}
	return err
}

var errNoSession = errors.New("no session")

// use gives work the session for a limited time. The end of ctx does not cut that short.
func (k *keeper) use(ctx context.Context, work func(context.Context, lock.Session) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statementTimeout)
	defer cancel()
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.session == nil {
		return errNoSession
	}
	err := work(ctx, k.session)
	k.lostSession(err)
	return err
}

// lostSession reports whether the session has closed itself over err, and if so begins an outage.
func (k *keeper) lostSession(err error) bool {
	if err == nil || errors.Is(err, lock.ErrTaken) || errors.Is(err, lock.ErrNotHeld) {
		return false
	}
	k.forgetSession()
	k.health.fail(err)
	return true
}

func (k *keeper) forgetSession() {
	k.session = nil
	k.takesAt.Store(nil)
	k.node.rethink()
}

func (k *keeper) editTerms(edit func(map[string]*Term)) {
	terms := maps.Clone(k.held())
	edit(terms)
	k.terms.Store(&terms)
	k.node.rethink()
}

func (k *keeper) key(label string) string { return k.node.cfg.Name + "/" + label }
