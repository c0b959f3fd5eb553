package sim

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestListenServesAndCloseLeavesNothing(t *testing.T) {
	defer goleak.VerifyNone(t)
	v, err := Listen(Options{Kind: "kraken", Instruments: []string{btc}, Tick: time.Millisecond})
	require.NoError(t, err)
	defer v.Close()
	c := dial(t, v)
	c.send(`{"method":"subscribe","params":{"channel":"book","symbol":["BTC/USD"]}}`)
	assert.Equal(t, "snapshot", c.next("data.0.checksum").Get("type").Str)
	assert.Equal(t, "update", c.next("data.0.checksum").Get("type").Str)
	assert.Equal(t, "XBT/USD", get(t, v, "/0/public/AssetPairs", nil).body.Get("result.*.wsname").Str)
	assert.Equal(t, Stats{
		Open: 1, Connections: 1, Handshakes: 1,
		Subscribes: map[string]int{btc: 1}, Requests: map[string]int{"/0/public/AssetPairs": 1},
	}, v.Stats())
}

func TestCloseEndsHangingRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := start(t, Options{Kind: "generic"})
		v.Inject(Fault{Kind: HangREST})
		socket, err := v.DialContext(t.Context(), "tcp", v.Addr())
		require.NoError(t, err)
		fmt.Fprint(socket, "GET /book/BTC-USD HTTP/1.1\r\nHost: sim\r\n\r\n")
		time.Sleep(time.Hour)
		v.Close()
		answer, err := io.ReadAll(socket)
		require.NoError(t, err)
		assert.Empty(t, answer)
		assert.Equal(t, 1, v.Stats().Requests["/book/BTC-USD"])
	})
}

func TestBadOptions(t *testing.T) {
	for want, opts := range map[string]Options{
		"the kinds are":  {Kind: "mtgox", Instruments: []string{btc}},
		"an instrument":  {Kind: "okx"},
		"BASE-QUOTE":     {Kind: "okx", Instruments: []string{"BTCUSD"}},
		"negative":       {Kind: "okx", Instruments: []string{btc}, Levels: -1},
		"not a loopback": {Kind: "okx", Instruments: []string{btc}, Addr: "nonsense"},
	} {
		_, err := Listen(opts)
		assert.ErrorContains(t, err, want)
	}
}

func many(n int, format string) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf(format, i)
	}
	return names
}

func TestClientsBeyondALimitAreCounted(t *testing.T) {
	for _, tc := range []struct {
		kind, violation string
		allowed         int
		request         string
		pause           time.Duration
	}{
		{"coinbase", "products per connection", 30, `{"type":"subscribe","channel":"level2","product_ids":["C%d-USD"]}`, time.Second / 8},
		{"coinbase", "message rate", 8, `{"type":"subscribe","channel":"level2","product_ids":["C%d-USD"]}`, 0},
		{"binance", "message rate", 5, `{"method":"SUBSCRIBE","params":[],"id":%d}`, 0},
		{"binance", "streams per connection", 1024, `{"method":"SUBSCRIBE","params":["c%dusd@depth"],"id":1}`, time.Second / 4},
		{"okx", "requests per hour", 480, `{"op":"subscribe","args":[{"channel":"books","instId":"C%d-USD"}]}`, 0},
		{"bybit", "topics per connection", 1005, `{"op":"subscribe","args":["orderbook.200.C%dUSD"]}`, 0},
		{"bitstamp", "channels per connection", 1024, `{"event":"bts:subscribe","data":{"channel":"order_book_c%dusd"}}`, 0},
		{"bitstamp", "request size", 0, strings.Repeat(" ", 511) + "%d", 0},
	} {
		t.Run(tc.kind+" "+tc.violation, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				v := start(t, Options{Kind: tc.kind, Levels: 3, Instruments: many(tc.allowed+1, "C%d-USD")})
				c := dial(t, v)
				c.SetPingHandler(func(payload string) error {
					return c.WriteControl(websocket.PongMessage, []byte(payload), time.Time{})
				})
				go func() { _ = c.drain() }()
				for _, request := range many(tc.allowed+1, tc.request) {
					require.Zero(t, v.Stats().Violations, "%s before %s", v.Stats().LastViolation, request)
					time.Sleep(tc.pause)
					c.send(request)
					synctest.Wait()
				}
				assert.Equal(t, tc.violation, v.Stats().LastViolation)
			})
		})
	}
}

func TestBinanceBansWhoeverIgnoresRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := start(t, Options{Kind: "binance", Levels: 5})
		snapshot := func() response { return get(t, v, "/api/v3/depth?symbol=BTCUSD&limit=5000", nil) }
		for i := range 24 {
			require.Equal(t, fmt.Sprint(250*(i+1)), snapshot().header.Get("X-MBX-USED-WEIGHT-1M"))
		}
		refused := snapshot()
		assert.Equal(t, http.StatusTooManyRequests, refused.status)
		assert.Equal(t, "60", refused.header.Get("Retry-After"))
		assert.False(t, v.Stats().Banned)

		time.Sleep(5 * time.Second)
		assert.Equal(t, http.StatusTeapot, snapshot().status)
		assert.True(t, v.Stats().Banned)
		time.Sleep(2 * time.Minute)
		assert.Equal(t, http.StatusOK, snapshot().status)
	})
}

func TestTooManyHandshakesAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := start(t, Options{Kind: "okx"})
		for range 3 {
			dial(t, v)
		}
		_, status := tryDial(t, v)
		assert.Equal(t, http.StatusTooManyRequests, status)
		time.Sleep(time.Second)
		dial(t, v)
	})
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	for kind, after := range map[string]time.Duration{
		"coinbase": 6 * time.Second, "okx": 30 * time.Second, "kraken": time.Minute, "binance": 80 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			c, began := dial(t, start(t, Options{Kind: kind})), time.Now()
			c.SetPingHandler(func(string) error { return nil })
			var closed *websocket.CloseError
			assert.ErrorAs(t, c.drain(), &closed, kind)
			assert.Equal(t, after, time.Since(began), kind)
		})
	}
}

func TestSlowReaderIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := start(t, Options{Kind: "generic", Backlog: 1 << 16})
		dial(t, v).send(`{"subscribe":"BTC-USD"}`)
		synctest.Wait()
		require.Equal(t, 1, v.Stats().Open)
		for range 50 {
			v.Step(btc)
			synctest.Wait()
		}
		assert.Zero(t, v.Stats().Open)
	})
}

func TestCredentials(t *testing.T) {
	basic := http.Header{"Authorization": {"Basic YWNtZTpr"}}
	legacy := http.Header{"Authorization": {"k"}, "Solver": {"acme"}, "Name": {"acme"}}
	bearer := http.Header{"Authorization": {"Bearer k"}}
	for _, tc := range []struct {
		kind, path   string
		legacyAuth   bool
		right, wrong http.Header
	}{
		{"liquorice", "/v1/solver/price-levels?chainId=1", false, basic, legacy},
		{"liquorice", "/v1/solver/price-levels?chainId=1", true, legacy, basic},
		{"hashflow", hashflowPoll + "&source=acme", false, legacy, bearer},
		{"bebop", "/pmm/ethereum/v3/tokenlist", false, bearer, legacy},
		{"bebop", "/pmm/ethereum/v3/tokenlist", true, legacy, bearer},
		{"generic", "/book/BTC-USD", false, bearer, basic},
	} {
		v := start(t, Options{Kind: tc.kind, User: "acme", Key: "k", LegacyAuth: tc.legacyAuth})
		assert.Equal(t, http.StatusOK, get(t, v, tc.path, tc.right).status, tc.kind)
		assert.Equal(t, http.StatusUnauthorized, get(t, v, tc.path, tc.wrong).status, tc.kind)
	}
}
