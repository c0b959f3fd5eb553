package main

import (
	"context"
	"os/signal"
	"syscall"
)

// untilHangup is for a command with nothing to reload, to which SIGHUP means that its terminal has
// gone. Under nohup the signal stays ignored: asking for it would undo that.
func untilHangup(ctx context.Context) (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

// outliveLogReader makes a closed pipe on standard error cost the log, and not the process.
func outliveLogReader() { signal.Ignore(syscall.SIGPIPE) }
