package server

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/test/bufconn"

	aggregatorv1 "github.com/aggregator/aggregator/api/aggregator/v1"
)

func TestJSONCalls(t *testing.T) {
	f := start(t, Options{})
	for _, tc := range []struct {
		name, path, body string
		code             int
		want             string
	}{
		{"a plain post", quotePath, `{"instrument":"BTC-USD","base_amount":"1"}`, 200, `"BTC-USD"`},
		{"false is written out", quotePath, `{}`, 200, `"complete"`},
		{"no body", statusPath, ``, 200, `{}`},
		{"an answer beyond gRPC's default limit", quotePath, `{"instrument":"huge"}`, 200, `xxx`},
		{"a handler's error", quotePath, `{"instrument":"missing"}`, 404, `no such instrument`},
		{"an unknown field", quotePath, `{"instrumnet":"BTC-USD"}`, 400, `unknown field \"instrumnet\"`},
		{"an unknown enum value", quotePath, `{"side":"buy"}`, 400, `side`},
		{"not JSON", quotePath, `instrument=BTC-USD`, 400, `invalid character`},
		{"not UTF-8", quotePath, "{\"instrument\":\"\xff\"}", 400, `UTF-8`},
		{"a stray byte", quotePath, "{\"side\":\xff}", 400, `invalid character`},
		{"two requests", quotePath, `{}{}`, 400, `unexpected data`},
		{"an unknown method", quotePath + "s", `{}`, 404, `there is no method`},
		{"a refused stream", watchPath, `{"topics":[{}]}`, 400, `bad topic`},
		{"an unknown field in a later command", subscribePath, `{"add":{"id":1}} {"ad":{}}`, 400, `command 2`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := f.post(tc.path, tc.body)
			assert.Equal(t, tc.code, got.code)
			assert.Equal(t, "application/json", got.header.Get("Content-Type"))
			text := got.text()
			assert.Contains(t, text, tc.want)
			assert.True(t, json.Valid([]byte(text)))
		})
	}
	got := f.get(quotePath)
	assert.Equal(t, http.StatusMethodNotAllowed, got.code)
	assert.Equal(t, "POST", got.header.Get("Allow"))
}

func TestStreamsAreFlushedLines(t *testing.T) {
	f := start(t, Options{})
	expect := func(lines *bufio.Scanner, id uint32) {
		t.Helper()
		require.True(t, lines.Scan())
		var line struct {
			Result struct{ Updates []struct{ TopicID uint32 } }
		}
		require.NoError(t, json.Unmarshal(lines.Bytes(), &line))
		require.Len(t, line.Result.Updates, 1)
		assert.Equal(t, id, line.Result.Updates[0].TopicID)
	}
	lines := bufio.NewScanner(f.post(watchPath, "{}").body)
	for id := range uint32(3) {
		f.market.updates <- &aggregatorv1.WatchResponse{Updates: []*aggregatorv1.Update{{TopicId: id}}}
		expect(lines, id)
	}
	lines = bufio.NewScanner(f.post(subscribePath, `{"add":{"id":7}}`+"\n"+`{"add":{"id":8}}`).body)
	expect(lines, 7)
	expect(lines, 8)
	assert.False(t, lines.Scan())
}

func TestAStreamEndsWhenItsClientLeaves(t *testing.T) {
	f := start(t, Options{})
	require.NoError(t, f.post(watchPath, "{}").body.Close())
	f.awaitMetric(`aggregator_rpc_streams_ended_total{code="cancelled",method="aggregator.v1.MarketService/Watch"} 1`)
}

func TestHandlersSeeTheRealCaller(t *testing.T) {
	const claimed = "127.0.0.9:9"
	f := start(t, Options{})
	var local string
	f.client.Transport.(*http.Transport).DialContext = func(_ context.Context, network, addr string) (net.Conn, error) {
		conn, err := net.Dial(network, addr)
		if err == nil {
			local = conn.LocalAddr().String()
		}
		return conn, err
	}
	got := f.post(quotePath, `{"instrument":"peer"}`, callerKey, claimed, "Grpc-Metadata-"+callerKey, claimed, "X-Forwarded-For", claimed)
	assert.Contains(t, got.text(), `"`+local+`"`)

	resp, err := f.marketClient().Quote(f.ctx(callerKey, claimed), quote("peer"))
	require.NoError(t, err)
	assert.Regexp(t, `^127\.0\.0\.1:\d+$`, resp.GetInstrument())
}

func TestOnlyAClientThatDoesNotReadIsCutOff(t *testing.T) {
	for _, version := range []string{"HTTP/1.1", "HTTP/2.0"} {
		t.Run(version, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &Server{log: slog.New(slog.DiscardHandler)}
				s.access.replace(new(policy))
				cutOff := make(chan time.Time, 1)
				server := s.newHTTP(Options{Console: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					_, _ = io.Copy(io.Discard, r.Body)
					for range 2 {
						_, _ = io.WriteString(w, "quiet")
						assert.NoError(t, http.NewResponseController(w).Flush())
						time.Sleep(time.Hour)
					}
					assert.NoError(t, r.Context().Err())
					for err := error(nil); err == nil; {
						_, err = w.Write(make([]byte, 1<<16))
					}
					<-r.Context().Done()
					cutOff <- time.Now()
				})})
				server.Protocols = new(http.Protocols)
				server.Protocols.SetHTTP1(version == "HTTP/1.1")
				server.Protocols.SetUnencryptedHTTP2(version == "HTTP/2.0")
				listener := bufconn.Listen(1 << 10)
				go func() { _ = server.Serve(listener) }()
				defer server.Close()

				began := time.Now()
				resp, err := (&http.Client{Transport: &http.Transport{
					Protocols:   server.Protocols,
					DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
				}}).Get("http://localhost/")
				require.NoError(t, err)
				defer resp.Body.Close()
				require.Equal(t, version, resp.Proto)

				assert.Equal(t, 2*time.Hour+writeTimeout, (<-cutOff).Sub(began))
				synctest.Wait()
				assert.EqualValues(t, 1, s.Counters()["responses_stalled"])
			})
		})
	}
}
