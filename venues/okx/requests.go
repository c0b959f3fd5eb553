package okx

import (
	"regexp"
	"strconv"

	"github.com/aggregator/aggregator/transport"
	"github.com/aggregator/aggregator/venues/internal/wire"
)

// The error codes that say nothing against the request itself.
const (
	tooFrequent   = "60014"
	internalError = "64007"
)

// An error has no arg. Its wording changes, but this much has stayed.
var culprit = regexp.MustCompile(`instId:([^\s,]+)`)

// requests subscribes in batches, since OKX counts requests and not books.
type requests struct {
	conn    *transport.Conn
	sent    int
	awaited map[*transport.Subscription]string // the id of the request that is to bring a snapshot
	suspect map[*transport.Subscription]bool   // its batch was refused, for no book in particular
}

type request struct {
	ID   string `json:"id"`
	Op   string `json:"op"`
	Args []arg  `json:"args"`
}

type arg struct {
	Channel string `json:"channel"`
	Symbol  string `json:"instId"`
}

// Ask unsubscribes first for a fresh snapshot, which a repeated subscribe is not known to bring.
func (r *requests) Ask(need transport.Need, subs []*transport.Subscription) {
	if need != transport.Subscribe {
		r.send("unsubscribe", subs)
	}
	var batch []*transport.Subscription
	for _, sub := range subs {
		if r.suspect[sub] {
			r.subscribe(sub)
		} else {
			batch = append(batch, sub)
		}
	}
	if len(batch) > 0 {
		r.subscribe(batch...)
	}
}

func (r *requests) subscribe(subs ...*transport.Subscription) {
	id := r.send("subscribe", subs)
	for _, sub := range subs {
		r.awaited[sub] = id
	}
}

func (r *requests) send(op string, subs []*transport.Subscription) (id string) {
	args := make([]arg, len(subs))
	for i, sub := range subs {
		args[i] = arg{"books", sub.Symbol()}
	}
	r.sent++
	id = strconv.Itoa(r.sent)
	r.conn.Send(wire.JSON(request{id, op, args}), subs...)
	return id
}

// granted notes that a book's snapshot has come.
func (r *requests) granted(sub *transport.Subscription) {
	delete(r.awaited, sub)
	delete(r.suspect, sub)
}

func (r *requests) refused(id, code, words string) {
	err := refusal(code, words)
	switch subs := r.concerned(id, words); {
	case len(subs) == 0:
		r.conn.Skip(err)
	case code == tooFrequent || code == internalError:
		for _, sub := range subs {
			sub.Resync(err)
		}
	case len(subs) == 1:
		subs[0].Reject(err.Error())
	default: // the good books may yet come; those that do not are asked for again, each alone
		r.conn.Skip(err)
		for _, sub := range subs {
			r.suspect[sub] = true
		}
	}
}

// concerned returns the awaited books that an error may be about, by its id and by its words.
func (r *requests) concerned(id, words string) (subs []*transport.Subscription) {
	named := culprit.FindStringSubmatch(words)
	if id == "" && named == nil {
		return nil
	}
	for sub, request := range r.awaited {
		if (id == "" || id == request) && (named == nil || named[1] == sub.Symbol()) {
			subs = append(subs, sub)
		}
	}
	return subs
}
