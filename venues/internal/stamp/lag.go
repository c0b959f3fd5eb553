package stamp

import (
	"time"

	"github.com/aggregator/aggregator/transport"
)

// Lag finds the stamps that can reveal lag on a connection that carries whole books. Those mark a
// book's last change, so only one that is newer than any before it was made just before it was sent.
type Lag struct{ newest time.Time }

// Check reports a message's stamp to the lag check, if it is of that kind.
func (l *Lag) Check(conn *transport.Conn, at time.Time) {
	if !at.After(l.newest) || at.Sub(conn.Now()) > time.Hour { // one from the far future is a mistake
		return
	}
	if !l.newest.IsZero() {
		conn.Stamp(at)
	}
	l.newest = at
}
