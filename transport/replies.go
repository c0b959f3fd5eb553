package transport

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
)

const maxHeldReplies = 10_000

// heldReply is a recorded reply that waits for the protocol to ask for it.
type heldReply struct {
	conn    *Conn
	address address
	reply   Reply
}

func (h heldReply) sameThing(other heldReply) bool {
	return h.conn == other.conn && h.address.path == other.address.path && h.address.symbolIn(h.conn) == other.address.symbolIn(h.conn)
}

// hold keeps a reply, in place of an older one for the same thing.
func (p *player) hold(h heldReply) {
	p.held = slices.DeleteFunc(p.held, func(old heldReply) bool { return old.conn.err != nil || h.sameThing(old) })
	p.held = append(p.held[max(0, len(p.held)+1-maxHeldReplies):], h)
	p.deliver()
	if slices.ContainsFunc(p.held, h.sameThing) {
		p.doubt(h)
	}
}

// doubt takes a reply about a quiet book, which nothing waits for, as the recorded client's check
// of that book. The protocol then makes the same check.
func (p *player) doubt(h heldReply) {
	w, s := p.w, h.conn.bySymbol[h.address.symbolIn(h.conn)]
	if s == nil || !s.live || s.fetch != nil || w.clock.Sub(s.pace.last) < min(w.opts.MaxAge, w.opts.MaxQuiet) {
		return
	}
	s.schedule(Verify, 0)
	if p.catchUp(); s.live {
		s.settle(nil) // the reply may have been about something else, and no other will come
	} else if h.reply.Err() == nil {
		p.held = append(p.held, h) // another client may not have asked again
	}
}

// deliver answers the requests that are due with the replies that are held.
func (p *player) deliver() {
	w := p.w
	w.fetches = slices.DeleteFunc(w.fetches, (*fetch).over)
	for i := 0; i < len(w.fetches) && len(p.held) > 0; i++ { // answering one may queue more
		f := w.fetches[i]
		if f.over() || f.due.After(w.clock) {
			continue
		}
		wanted := parseAddress(f.request.URL)
		if h := slices.IndexFunc(p.held, func(h heldReply) bool {
			return h.conn == f.conn && h.address.path == wanted.path &&
				(f.sub == nil || h.address.symbolIn(f.conn) == wanted.symbolIn(f.conn))
		}); h >= 0 {
			reply := p.held[h].reply
			p.held = slices.Delete(p.held, h, h+1)
			f.finish(reply, nil)
		}
	}
}

// address is as much of a URL as two clients that ask for the same thing have in common.
type address struct {
	path   string
	values []string // of the query, ordered by key, and then the path's last word
}

func parseAddress(raw string) (a address) {
	u, err := url.Parse(raw)
	if err != nil {
		return a
	}
	query := u.Query()
	for _, key := range slices.Sorted(maps.Keys(query)) {
		a.values = append(a.values, query[key]...)
	}
	a.path = strings.TrimSuffix(u.Path, "/")
	a.values = append(a.values, path.Base(a.path))
	return a
}

// symbolIn returns the first of a connection's symbols that the address names.
func (a address) symbolIn(c *Conn) string {
	for _, value := range a.values {
		if c.bySymbol[value] != nil {
			return value
		}
	}
	return ""
}
