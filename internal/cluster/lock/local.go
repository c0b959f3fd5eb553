package lock

import (
	"context"
	"sync"
	"time"
)

// Table is locks that the process keeps itself. The zero Table is ready.
type Table struct {
	mu   sync.Mutex
	rows map[string]row
}

type row struct {
	epoch  uint64
	holder *localSession // nil or closed while the key is free
}

// Locker returns a new client of the table. It never fails, and never waits.
func (t *Table) Locker() Locker { return &localLocker{table: t} }

type localLocker struct {
	table *Table
	last  Session
}

func (l *localLocker) Open(context.Context) (Session, error) {
	if l.last != nil {
		l.last.Close()
	}
	l.last = &localSession{table: l.table}
	return l.last, nil
}

type localSession struct {
	table  *Table
	closed bool
}

func (s *localSession) TryLock(_ context.Context, key string) (uint64, error) {
	t := s.table
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.rows[key]
	switch {
	case s.closed:
		return 0, errClosed
	case last.holder != nil && !last.holder.closed:
		return 0, ErrTaken
	case t.rows == nil:
		t.rows = map[string]row{}
	}
	epoch := max(last.epoch+1, uint64(max(0, time.Now().UnixMicro())))
	t.rows[key] = row{epoch, s}
	return epoch, nil
}

func (s *localSession) Unlock(_ context.Context, key string, epoch uint64) error {
	t := s.table
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case s.closed:
		return errClosed
	case t.rows[key] != row{epoch, s}:
		return ErrNotHeld
	}
	t.rows[key] = row{epoch: epoch}
	return nil
}

func (s *localSession) Ping(context.Context) error {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	if s.closed {
		return errClosed
	}
	return nil
}

func (s *localSession) Close() {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	s.closed = true
}
