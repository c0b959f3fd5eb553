package transport

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/aggregator/aggregator/book"
)

const (
	readBuffer   = 64 << 10
	keptFrame    = 1 << 20 // a frame buffer that a snapshot made larger is let go
	writeTimeout = 10 * time.Second
)

// keepConnected serves one connection's share of the books until ctx is done or it gives up.
func (w *writer) keepConnected(ctx context.Context, index int, slots []*slot) error {
	var attempts retry
	dials := &w.opts.Budget.dials
	for {
		if err := dials.wait(ctx, 1); err != nil {
			return err
		}
		c := w.connect(ctx, index, slots)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !c.liveSince.IsZero() {
			attempts.succeed(c.liveSince)
		}
		pause := max(attempts.fail(c.heard, c.err), time.Until(dials.pausedUntil()))
		if err := w.backOff(ctx, index, &attempts, pause, c.err); err != nil {
			return err
		}
		w.opts.Monitor.reconnects.Add(1)
	}
}

// connect runs one connection to its end, and returns it with the cause in err.
func (w *writer) connect(feedCtx context.Context, index int, slots []*slot) (c *Conn) {
	ctx, hangUp := context.WithCancel(feedCtx)
	var sender sync.WaitGroup
	defer sender.Wait()
	defer hangUp()
	fail := func(err error) {
		w.do(func() {
			if feedCtx.Err() != nil {
				c.abandon()
			}
			c.fail(book.Disconnected, err)
		})
	}
	w.do(func() {
		c = w.newConn(index, slots, hangUp)
		c.begin("connect")
	})
	socket, err := w.dial(ctx, c)
	if err != nil {
		fail(err)
		return c
	}
	defer socket.Close()
	w.do(func() {
		if feedCtx.Err() != nil { // its slots may have been replaced during the dial
			c.abandon()
			return
		}
		c.open(w.venue.URL)
	})
	sender.Go(func() {
		defer w.pub.Recover()
		fail(fmt.Errorf("sending: %w", w.keepSending(ctx, c, socket)))
	})
	fail(fmt.Errorf("connection lost: %w", w.keepReading(c, socket)))
	return c
}

func (w *writer) dial(ctx context.Context, c *Conn) (_ *websocket.Conn, err error) {
	_, span := c.spans.tracer.Start(c.spans.ctx, "dial")
	defer func() { endSpan(&span, w.spanError(err)) }()
	dialer := websocket.Dialer{
		Proxy:            w.opts.proxy(),
		HandshakeTimeout: requestTimeout,
		ReadBufferSize:   readBuffer,
		NetDialContext: func(dialCtx context.Context, network, address string) (net.Conn, error) {
			conn, err := w.opts.DialContext(dialCtx, network, address)
			if err != nil {
				return nil, err
			}
			// Only closing the socket ends a read or a handshake; gorilla does not watch the context.
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			return flushingConn{conn, w}, nil
		},
	}
	socket, response, err := dialer.DialContext(ctx, w.venue.URL, w.venue.Header)
	if response != nil {
		defer response.Body.Close()
	}
	switch {
	case err == nil:
		return socket, nil
	case response == nil:
		return nil, fmt.Errorf("cannot connect: %w", withoutURL(err))
	}
	reply := Reply{Status: response.StatusCode, Header: response.Header}
	reply.Body, _ = io.ReadAll(response.Body) // gorilla has kept its first kilobyte in memory
	w.obey(&w.opts.Budget.dials, reply)
	if refusal := reply.Err(); refusal != nil {
		err = refusal
	}
	return nil, fmt.Errorf("handshake refused: %w", err)
}

// flushingConn publishes just before the reader may have to wait for the network. So a lone frame
// is published at once, and frames that arrived together are published together.
type flushingConn struct {
	net.Conn
	w *writer
}

func (c flushingConn) Read(p []byte) (int, error) {
	c.w.flush()
	return c.Conn.Read(p)
}

func (w *writer) keepReading(c *Conn, socket *websocket.Conn) error {
	if w.venue.PingFrames {
		answer := socket.PingHandler()
		socket.SetPongHandler(func(string) error {
			w.do(func() { c.hear() })
			return nil
		})
		socket.SetPingHandler(func(payload string) error {
			w.do(func() { c.hear() })
			return answer(payload)
		})
	}
	var frame []byte
	for {
		kind, message, err := socket.NextReader()
		if err != nil {
			return err
		}
		if cap(frame) > keptFrame && len(frame) < keptFrame/4 {
			frame = nil
		}
		if frame, err = readMessage(message, frame); err != nil {
			return err
		}
		w.do(func() { c.receive(frame, kind == websocket.BinaryMessage) })
	}
}

// keepSending is the socket's only writer. Pings overtake the messages that wait for a rate limit.
func (w *writer) keepSending(ctx context.Context, c *Conn, socket *websocket.Conn) error {
	var own allowance
	own.setRate(w.venue.Limits.SocketMessages)
	var allowed <-chan time.Time // set while the head of the outbox waits its turn
	for {
		wake := c.wake
		if allowed != nil {
			wake = nil
		}
		var err error
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-c.pingDue:
			err = w.ping(c, socket)
		case <-wake:
			allowed = time.After(max(own.reserve(1), w.opts.Budget.messages.reserve(1)))
		case <-allowed:
			allowed = nil
			var frame []byte
			w.do(func() { frame = c.takeOutgoing() })
			err = w.write(c, socket, frame)
		}
		if err != nil {
			return err
		}
	}
}

func (w *writer) ping(c *Conn, socket *websocket.Conn) error {
	if w.venue.PingFrames {
		return socket.WriteControl(websocket.PingMessage, nil, time.Now().Add(writeTimeout))
	}
	return w.write(c, socket, []byte(w.venue.Ping))
}

func (w *writer) write(c *Conn, socket *websocket.Conn, frame []byte) error {
	w.do(func() { w.tap(Traffic{Type: TrafficSent, Conn: c.serial, Data: frame}) })
	if err := socket.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	return socket.WriteMessage(websocket.TextMessage, frame)
}
