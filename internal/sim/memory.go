package sim

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// A memoryListener accepts connections that use no socket. Unlike net.Pipe
// they are buffered, so both ends can write at once, as they can over TCP.
type memoryListener struct {
	addr    net.Addr
	pending chan net.Conn
	done    chan struct{}
	closing sync.Once
}

// newMemoryListener takes a loopback address with port zero: no proxy applies
// to it, and a client that dials it by mistake reaches nothing.
func newMemoryListener(id uint64) *memoryListener {
	return &memoryListener{
		addr:    &net.TCPAddr{IP: net.IPv4(127, byte(id>>16), byte(id>>8), byte(id))},
		pending: make(chan net.Conn),
		done:    make(chan struct{}),
	}
}

func (l *memoryListener) dial(ctx context.Context) (net.Conn, error) {
	up, down := newPipe(), newPipe()
	select {
	case l.pending <- &memoryConn{in: up, out: down, addr: l.addr}:
		return &memoryConn{in: down, out: up, addr: l.addr}, nil
	case <-l.done:
		return nil, fmt.Errorf("dial %s: %w", l.addr, syscall.ECONNREFUSED)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *memoryListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.pending:
		return c, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

func (l *memoryListener) Close() error {
	l.closing.Do(func() { close(l.done) })
	return nil
}

func (l *memoryListener) Addr() net.Addr { return l.addr }

const pipeCapacity = 256 << 10

// A pipe is one direction of a connection.
type pipe struct {
	mu             sync.Mutex
	changed        sync.Cond
	buffer         bytes.Buffer
	reader, writer pipeEnd
}

type pipeEnd struct {
	closed   bool
	deadline time.Time
}

func newPipe() *pipe {
	p := new(pipe)
	p.changed.L = &p.mu
	return p
}

func (p *pipe) alter(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

// await holds one end until ready is true. The caller has the mutex, which
// waiting releases.
func (p *pipe) await(end *pipeEnd, ready func() bool) error {
	for {
		switch {
		case end.closed:
			return net.ErrClosed
		case !end.deadline.IsZero() && !time.Now().Before(end.deadline):
			return os.ErrDeadlineExceeded
		case ready():
			p.changed.Broadcast()
			return nil
		case end.deadline.IsZero():
			p.changed.Wait()
		default:
			alarm := time.AfterFunc(time.Until(end.deadline), func() { p.alter(func() {}) })
			p.changed.Wait()
			alarm.Stop()
		}
	}
}

type memoryConn struct {
	in, out *pipe
	addr    net.Addr
}

func (c *memoryConn) Read(into []byte) (int, error) {
	p := c.in
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.await(&p.reader, func() bool { return p.buffer.Len() > 0 || p.writer.closed }); err != nil {
		return 0, err
	}
	return p.buffer.Read(into)
}

func (c *memoryConn) Write(data []byte) (int, error) {
	p := c.out
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.await(&p.writer, func() bool { return p.buffer.Len() < pipeCapacity || p.reader.closed }); err != nil {
		return 0, err
	}
	if p.reader.closed {
		return 0, io.ErrClosedPipe
	}
	return p.buffer.Write(data)
}

func (c *memoryConn) Close() error {
	c.in.alter(func() { c.in.reader.closed = true })
	c.out.alter(func() { c.out.writer.closed = true })
	return nil
}

func (c *memoryConn) SetReadDeadline(t time.Time) error {
	c.in.alter(func() { c.in.reader.deadline = t })
	return nil
}

func (c *memoryConn) SetWriteDeadline(t time.Time) error {
	c.out.alter(func() { c.out.writer.deadline = t })
	return nil
}

func (c *memoryConn) SetDeadline(t time.Time) error {
	_ = c.SetReadDeadline(t)
	return c.SetWriteDeadline(t)
}

func (c *memoryConn) LocalAddr() net.Addr  { return c.addr }
func (c *memoryConn) RemoteAddr() net.Addr { return c.addr }
