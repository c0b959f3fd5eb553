package transport_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/aggregator/aggregator/transport"
)

func TestBlank(t *testing.T) {
	for name, row := range map[string]struct {
		secrets    []string
		text, want string
	}{
		"a long one, anywhere":    {[]string{"abcdefgh"}, "xabcdefghx", "xREDACTEDx"},
		"in a URL":                {[]string{"a b/c+d=e"}, "/a%20b%2Fc+d=e?k=a+b%2Fc%2Bd%3De", "/REDACTED?k=REDACTED"},
		"in JSON":                 {[]string{`a"b/c<d>e`}, `a\"b/c<d>e a\"b\/c<d>e a\"b/c\u003cd\u003ee`, "REDACTED REDACTED REDACTED"},
		"one inside another":      {[]string{"abcdefgh", "abcdefgh-ijk"}, "abcdefgh-ijk", "REDACTED"},
		"a short one, as a word":  {[]string{"ab"}, "ab about cab k=ab&ab. ab", "REDACTED about cab k=REDACTED&REDACTED. REDACTED"},
		"a number, as a number":   {[]string{"10000000"}, "0.10000000 10000000.5 110000000 10000000.", "0.10000000 10000000.5 110000000 REDACTED."},
		"one inside the stand-in": {[]string{"abcdefgh", "ACT"}, "abcdefgh", "REDACTED"},
		"an empty one":            {[]string{""}, "text", "text"},
	} {
		assert.Equal(t, row.want, transport.Venue{Secrets: row.secrets}.Blank(row.text), name)
	}
}

func TestBlankingLeavesMarketDataReadable(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		var tapped []string
		r.venue.Secrets, r.venue.URL = []string{"12", "hunter2-hunter2"}, r.venue.URL+"/?pin=12"
		r.opts.Monitor.Tap(func(t transport.Traffic) { tapped = append(tapped, t.URL+string(t.Data)) })
		r.start()
		r.say("book A 12", "fetch B")
		r.answer("B", 400, "no pin 12 or hunter2-hunter2")
		r.Send([]byte("\x0fhunter2-hunter2\x0212"), true)
		synctest.Wait()
		assert.Equal(t, "starting: fetching the book: HTTP 400 Bad Request: no pin REDACTED or REDACTED", r.show("B"))
		r.stop()
		assert.Equal(t, []string{
			"ws://127.0.0.1:0/?pin=REDACTED", "subscribe A B", "book A 12", "fetch B",
			origin + "/book?symbol=Bno pin REDACTED or REDACTED", "\x0f***************\x0212",
		}, tapped)
	})
}
