package server

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// access holds the policy in force, and the streams that depend on it.
type access struct {
	current atomic.Pointer[policy]

	mu     sync.Mutex // Orders admissions and replacements, so that no stream slips between two policies.
	grants map[*grant]struct{}
}

// grant is the admission of one stream.
type grant struct {
	authorization string
	need          role
	revoke        context.CancelCauseFunc
}

func (a *access) policy() *policy { return a.current.Load() }

// hold admits a stream until release, or until a new policy refuses it.
func (a *access) hold(g *grant) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.policy().check(g.authorization, g.need); err != nil {
		return err
	}
	if a.grants == nil {
		a.grants = make(map[*grant]struct{})
	}
	a.grants[g] = struct{}{}
	return nil
}

func (a *access) release(g *grant) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.grants, g)
}

// replace puts a policy in force, and returns how many streams it ended.
func (a *access) replace(next *policy) (revoked uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.current.Store(next)
	for g := range a.grants {
		if err := next.check(g.authorization, g.need); err != nil {
			refusal := status.Convert(err)
			g.revoke(revocation{status.New(refusal.Code(), "the service's tokens have changed: "+refusal.Message())})
			delete(a.grants, g)
			revoked++
		}
	}
	return revoked
}

// revocation is the cause with which a revoked stream's context ends, and the status of that stream.
type revocation struct{ status *status.Status }

func (r revocation) Error() string              { return r.status.Message() }
func (r revocation) GRPCStatus() *status.Status { return r.status }

// revoked returns the status of a stream that has lost its grant, or else nil.
func revoked(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	if r, ok := errors.AsType[revocation](context.Cause(ctx)); ok {
		return r
	}
	return nil
}

// refusal counts the outcome of a check of tokens, and passes it on.
func (c *counters) refusal(err error) error {
	switch status.Code(err) {
	case codes.Unauthenticated:
		c.unauthenticated.Add(1)
	case codes.PermissionDenied:
		c.forbidden.Add(1)
	}
	return err
}
