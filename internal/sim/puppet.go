package sim

import (
	"context"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/gorilla/websocket"
)

// A Puppet is a venue in memory with no protocol of its own: a test writes each of its frames and
// replies. It accepts a WebSocket at any path, and holds every other request until it is answered.
type Puppet struct {
	listener *memoryListener
	server   *http.Server
	running  sync.WaitGroup

	mu       sync.Mutex
	sockets  []*websocket.Conn // the open ones, oldest first
	dials    int
	refusal  *reply
	heard    []string
	requests []*heldRequest
}

type heldRequest struct {
	*http.Request
	answer chan *reply
}

// NewPuppet starts a puppet, which only its DialContext reaches.
func NewPuppet() *Puppet {
	p := &Puppet{listener: newMemoryListener(1)}
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve)}
	p.running.Go(func() { _ = p.server.Serve(p.listener) })
	return p
}

// Close cuts every connection.
func (p *Puppet) Close() {
	_ = p.server.Close()
	p.Cut()
	p.running.Wait()
}

// DialContext connects to the puppet, whatever address is asked for.
func (p *Puppet) DialContext(ctx context.Context, _, _ string) (net.Conn, error) {
	return p.listener.dial(ctx)
}

func (p *Puppet) locked(work func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	work()
}

func (p *Puppet) serve(w http.ResponseWriter, r *http.Request) {
	if websocket.IsWebSocketUpgrade(r) {
		p.serveSocket(w, r)
		return
	}
	held := &heldRequest{r, make(chan *reply, 1)}
	p.locked(func() { p.requests = append(p.requests, held) })
	select {
	case answer := <-held.answer:
		answer.write(w, r)
	case <-r.Context().Done():
		p.locked(func() { p.requests = remove(p.requests, held) })
	}
}

func (p *Puppet) serveSocket(w http.ResponseWriter, r *http.Request) {
	var refusal *reply
	p.locked(func() { p.dials, refusal = p.dials+1, p.refusal })
	if refusal != nil {
		refusal.write(w, r)
		return
	}
	socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer socket.Close()
	p.locked(func() { p.sockets = append(p.sockets, socket) })
	defer p.locked(func() { p.sockets = remove(p.sockets, socket) })
	for {
		_, message, err := socket.ReadMessage()
		if err != nil {
			return
		}
		p.locked(func() { p.heard = append(p.heard, string(message)) })
	}
}

func remove[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

// Dials counts the handshakes so far, refused ones included, and the WebSockets that are open.
func (p *Puppet) Dials() (ever, open int) {
	p.locked(func() { ever, open = p.dials, len(p.sockets) })
	return ever, open
}

// Refuse answers later handshakes with a status, or accepts them again if that is zero.
func (p *Puppet) Refuse(status int, header http.Header, body string) {
	p.locked(func() {
		if p.refusal = nil; status != 0 {
			p.refusal = scriptedReply(status, header, body)
		}
	})
}

// Cut closes the open WebSockets with no close frame.
func (p *Puppet) Cut() {
	p.locked(func() {
		for _, socket := range p.sockets {
			_ = socket.Close()
		}
	})
}

// Send writes to the newest open WebSocket, and reports whether there is one.
// Only one goroutine may call it at a time.
func (p *Puppet) Send(message []byte, binary bool) bool {
	var socket *websocket.Conn
	p.locked(func() {
		if len(p.sockets) > 0 {
			socket = p.sockets[len(p.sockets)-1]
		}
	})
	if socket == nil {
		return false
	}
	opcode := websocket.TextMessage
	if binary {
		opcode = websocket.BinaryMessage
	}
	_ = socket.WriteMessage(opcode, message) // the client may hang up on it
	return true
}

// Heard returns the messages that clients have sent since the last call.
func (p *Puppet) Heard() (messages []string) {
	p.locked(func() { messages, p.heard = p.heard, nil })
	return messages
}

// Pending returns the path and query of each request that waits for an answer, oldest first.
func (p *Puppet) Pending() (targets []string) {
	p.locked(func() {
		for _, r := range p.requests {
			targets = append(targets, r.RequestURI)
		}
	})
	return targets
}

// Answer replies to the oldest pending request whose path and query hold match. It returns that
// request, or nil if there is none.
func (p *Puppet) Answer(match string, status int, header http.Header, body string) (request *http.Request) {
	p.locked(func() {
		if i := slices.IndexFunc(p.requests, func(r *heldRequest) bool { return strings.Contains(r.RequestURI, match) }); i >= 0 {
			request = p.requests[i].Request
			p.requests[i].answer <- scriptedReply(status, header, body)
			p.requests = slices.Delete(p.requests, i, i+1)
		}
	})
	return request
}

func scriptedReply(status int, header http.Header, body string) *reply {
	answer := replyf(status, "%s", body)
	maps.Copy(answer.header, header)
	return answer
}
