package feed

import (
	"fmt"
	"strconv"
)

// Outcome is one of the four ways in which a feed ends.
type Outcome uint8

// Its values are those of the API's Outcome.
const (
	RanOut   Outcome = iota + 1 // Run returned nil
	Failed                      // Run returned an error
	Panicked                    // one of its goroutines panicked
	Stopped                     // its reader stopped it
)

func (o Outcome) String() string {
	switch o {
	case RanOut:
		return "ran out"
	case Failed:
		return "failed"
	case Panicked:
		return "panicked"
	case Stopped:
		return "stopped"
	default:
		return "outcome " + strconv.Itoa(int(o))
	}
}

// Ending says how a feed ended. It is also the cause that its cell holds from then on.
type Ending struct {
	Outcome Outcome
	// Err is what Run returned, a [*PanicError], or the cause of the stop. It may be nil.
	Err error
}

func (e *Ending) Error() string {
	if e.Err == nil {
		return "the feed " + e.Outcome.String()
	}
	return fmt.Sprintf("the feed %v: %v", e.Outcome, e.Err)
}

func (e *Ending) Unwrap() error { return e.Err }

// PanicError is a panic that ended a feed instead of the process.
type PanicError struct {
	Value any // as given to panic
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprint(e.Value) }
