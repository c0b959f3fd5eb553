package transport_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aggregator/aggregator/feed"
	"github.com/aggregator/aggregator/transport"
)

var recordedAt = time.Date(2021, 10, 12, 0, 0, 0, 0, time.UTC)

// play replays lines of the form "SECONDS TYPE[CONN] [PATH] TEXT". "cut" and "damage" are errors.
func (r *rig) play(play transport.Playback, lines ...string) {
	r.watch(transport.Replay(r.venue, instruments, func(yield func(transport.Traffic, error) bool) {
		for _, line := range lines {
			if !yield(parseLine(line)) {
				return
			}
		}
	}, play, r.opts))
}

func parseLine(line string) (transport.Traffic, error) {
	switch line {
	case "cut":
		return transport.Traffic{}, fmt.Errorf("line 9: %w", transport.ErrTruncated)
	case "damage":
		return transport.Traffic{}, errors.New("line 9: damaged")
	}
	seconds, rest, _ := strings.Cut(line, " ")
	kind, text, _ := strings.Cut(rest, " ")
	after, err := time.ParseDuration(seconds + "s")
	t := transport.Traffic{At: recordedAt.Add(after), Type: transport.TrafficType(strings.TrimSuffix(kind, "2")), Conn: 1 + strings.Count(kind, "2")}
	if t.Type == transport.TrafficReply {
		t.URL, text, _ = strings.Cut(text, " ")
		t.URL, t.Status = "https://recorded.example"+t.URL, 200
	}
	t.Data = []byte(text)
	return t, err
}

func TestReplayRules(t *testing.T) {
	const (
		waiting = "starting: waiting for the first book"
		closed  = "disconnected: the recorded connection closed"
	)
	for name, row := range map[string]struct {
		lines []string
		want  string
	}{
		"open, sent and close may be missing": {[]string{"0 frame book A 1"}, "1"},
		"what was sent is not played":         {[]string{"0 open", "0 sent book A 1"}, waiting},
		"deadlines are off":                   {[]string{"0 open", "0 frame book A 1", "3600 frame delta A 2"}, "2"},
		"the lag check is off":                {[]string{"0 frame book A 1", "1 frame late 0s", "2 frame late 1m"}, "1"},
		"a close withdraws":                   {[]string{"0 frame book A 1", "1 close", "2 open2"}, closed},
		"a close at the end does not":         {[]string{"0 frame book A 1", "1 close"}, "1"},
		"an open implies the close before it": {[]string{"0 frame book A 1", "1 open"}, closed},
		"a close costs only its own books":    {[]string{"0 open", "0 frame2 book A 1", "1 close", "2 frame2 delta A 2"}, "2"},
		"a failed connection starts afresh":   {[]string{"0 frame book A 1", "1 frame error bad", "2 frame book A 2"}, "2"},
		"a cut ends the file":                 {[]string{"0 frame book A 1", "cut", "1 frame book A 2"}, "1"},

		"a reply is matched by path and symbol": {[]string{"0 frame fetch A", "1 reply /book/?limit=5&pair=A book A 1"}, "1"},
		"not by symbol alone":                   {[]string{"0 frame fetch A", "1 reply /trades?symbol=A book A 1"}, waiting},
		"nor by path alone":                     {[]string{"0 frame fetch A", "1 reply /book?symbol=B book A 1"}, waiting},
		"nor across connections":                {[]string{"0 frame fetch A", "1 reply2 /book?symbol=A book A 1"}, waiting},
		"it is held until it is asked for":      {[]string{"0 reply /book?symbol=A book A 1", "9 frame fetch A"}, "1"},
		"only the newest is held":               {[]string{"0 reply /book?symbol=A book A 1", "1 reply /book?symbol=A book A 2", "2 frame fetch A"}, "2"},
		"a delayed request is made at the end":  {[]string{"0 frame fetch A 5s", "1 reply /book?symbol=A book A 1"}, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, r *rig) {
				r.play(transport.Playback{Hold: true}, row.lines...)
				assert.Equal(t, row.want, r.show("A"))
			})
		})
	}
}

func TestReplayedBooksAgeFromWhenTheyWerePlayed(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.play(transport.Playback{Speed: 2}, "0 frame book A 1", "60 frame delta A 2", "62 frame delta A 3")
		pass(10*time.Second - time.Millisecond)
		assert.Equal(t, "1", r.show("A"))
		pass(time.Millisecond)
		assert.Equal(t, "stale: not confirmed for 10s", r.show("A"))
		pass(20 * time.Second)
		assert.Equal(t, "2", r.show("A"))
		assert.Equal(t, feed.RanOut, r.ending().Outcome)
		assert.Regexp(t, "^ended", r.show("A"))
	})
}

func TestAReplyAboutSomethingElseLeavesAQuietBookFresh(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.opts.MaxQuiet = 20 * time.Second
		r.play(transport.Playback{Speed: 1}, "0 frame book A 1", "15 reply /trades?symbol=A []", "35 frame delta A 2", "99 close")
		pass(40 * time.Second)
		assert.Equal(t, "2", r.show("A"))
	})
}

func TestHoldKeepsTheLastBooks(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		finished := make(chan struct{})
		r.play(transport.Playback{Hold: true, Finished: func() { close(finished) }}, "0 frame book A 1", "cut")
		<-finished
		pass(10 * time.Minute)
		assert.Equal(t, "1", r.show("A"))
		assert.Contains(t, r.log.String(), `level=WARN msg="playing up to the cut" venue=toy detail="line 9: the recording is cut off"`)
	})
}

func TestDamageEndsAReplay(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.play(transport.Playback{Hold: true}, "0 frame book A 1", "damage")
		require.Equal(t, feed.Failed, r.ending().Outcome)
		assert.Regexp(t, "^ended: .*line 9: damaged", r.show("A"))
	})
}
