package server

import (
	"net/http"
	"os"
	"time"
)

const writeTimeout = 60 * time.Second

// response puts a deadline on each write and none between them, so that a stream may last and be
// quiet for ever, while a client that stops reading is cut off.
type response struct {
	http.ResponseWriter
	control *http.ResponseController
	stalled bool
}

func (r *response) WriteHeader(code int) {
	if code == http.StatusUnauthorized {
		r.Header().Set("WWW-Authenticate", "Bearer") // The gateway would put the error's text here.
	}
	r.ResponseWriter.WriteHeader(code)
}

func (r *response) Write(p []byte) (int, error) {
	r.begin()
	n, err := r.ResponseWriter.Write(p)
	return n, r.end(err)
}

// FlushError is what http.ResponseController calls.
func (r *response) FlushError() error {
	r.begin()
	return r.end(r.control.Flush())
}

// finish covers what net/http writes after the handler has returned, and reports whether a write timed out.
func (r *response) finish() (stalled bool) {
	r.begin()
	return r.stalled
}

// Setting a deadline fails only on a closed connection, where the write fails too.
func (r *response) begin() { _ = r.control.SetWriteDeadline(time.Now().Add(writeTimeout)) }

func (r *response) end(err error) error {
	_ = r.control.SetWriteDeadline(time.Time{})
	r.stalled = r.stalled || os.IsTimeout(err)
	return err
}
