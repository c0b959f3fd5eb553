package config

import (
	"cmp"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/aggregator/aggregator/book"
)

const (
	minMaxAge    = time.Second
	polledMaxAge = 30 * time.Second // The default that an interval is held against.
)

func readVenues(f field, kinds map[string]Kind, connects bool) []Venue {
	var venues []Venue
	for _, e := range f.entries() {
		venues = append(venues, readVenue(e, kinds, connects))
	}
	if len(venues) == 0 {
		f.fail("is required; list at least one venue, indented below it")
	}
	slices.SortFunc(venues, func(a, b Venue) int { return strings.Compare(a.Label, b.Label) })
	return venues
}

func readVenue(e entry, kinds map[string]Kind, connects bool) Venue {
	r := e.reader
	faults, variables := len(r.faults), len(r.variables)
	if !safeLabel.MatchString(e.key) {
		e.fail("cannot be a label; %s", labelRule)
	}
	s := e.section(slices.Concat(commonKeys, kindKeys)...)
	name, kind := readKind(s, e.key, kinds)
	for _, key := range kind.Required {
		if f := s.get(key); key != "fee_bps" && (connects || !slices.Contains(credentialKeys, key)) && f.empty() {
			f.fail("is required for kind %s; give it a value", name)
		}
	}
	if !connects {
		for _, key := range credentialKeys {
			delete(s.fields, key)
		}
	}

	v := Venue{
		Label:       e.key,
		Kind:        name,
		Instruments: readInstruments(s, slices.Contains(kind.Required, "fee_bps")),
		Depth:       s.get("depth").integer(0, 1, maxDepth),
		MaxAge:      s.get("max_age").duration(0, minMaxAge),
		MaxQuiet:    s.get("max_quiet").duration(0, time.Second),
		MaxLag:      s.get("max_lag").duration(0, 100*time.Millisecond),
		Interval:    s.get("interval").duration(0, 10*time.Millisecond),
		MaxFailures: s.get("max_failures").integer(0, 0, math.MaxInt32),
		Chain:       strings.ToLower(s.get("chain").label("")),
		Tokens:      readTokens(s.get("tokens")),
		Gasless:     s.get("gasless").boolean(),
		ExpiryType:  strings.ToLower(s.get("expiry_type").label("")),
		Paths:       readPaths(s.get("paths")),
	}
	v.readAccess(s)
	if v.Interval >= cmp.Or(v.MaxAge, polledMaxAge) && !s.get("max_age").failed() {
		s.get("interval").fail("is not below max_age (%v unless set), so books would expire between polls; lower it, or raise max_age", polledMaxAge)
	}

	if connects && kind.Check != nil && len(r.faults) == faults {
		if err := kind.Check(v); err != nil {
			e.reportCheck(err, hider(v, r.variables[variables:]))
		}
	}
	return v
}

func (f field) empty() bool {
	if f.given() && f.node.Kind != yaml.ScalarNode {
		return len(f.node.Content) == 0
	}
	return f.text() == ""
}

// readAccess reads the keys that may hold credentials, and notes the secrets in them.
func (v *Venue) readAccess(s section) {
	variables := len(s.reader.variables)
	v.WSURL = s.get("ws_url").url("wss", "ws")
	v.RESTURL = s.get("rest_url").url("https", "http")
	v.Proxy = s.get("proxy").url("http", "socks5")
	v.User = s.get("user").oneLine()
	v.Key = s.get("key").oneLine()
	v.Headers = readHeaders(s.get("headers"))
	v.Subscribe = s.get("subscribe").text()
	if u, err := url.Parse(v.WSURL); err == nil && u.User != nil {
		s.get("ws_url").fail("has a user or password, which a WebSocket URL cannot carry; send them as the venue's key or headers")
	}

	secrets := slices.Concat([]string{v.Key}, passwords(v.RESTURL), passwords(v.Proxy))
	for name, value := range v.Headers {
		secrets = append(secrets, value)
		if _, credential, ok := strings.Cut(value, " "); ok && name == "Authorization" {
			secrets = append(secrets, strings.TrimSpace(credential))
		}
	}
	for _, used := range s.reader.variables[variables:] {
		secrets = append(secrets, used.value)
	}
	v.Secrets = longestFirst(secrets)
}

func readInstruments(venue section, needsFee bool) []Instrument {
	list, venueFee := venue.get("instruments"), venue.get("fee_bps")
	fee := venueFee.basisPoints(decimal.Zero, feeLimit)
	var instruments []Instrument
	firstLine := map[string]int{}
	for _, item := range list.list() {
		s := section{field: item, fields: map[string]field{"name": item}}
		if item.given() && item.node.Kind == yaml.MappingNode {
			s = item.section("name", "symbol", "fee_bps")
		}
		instrument := Instrument{
			Name:   s.get("name").instrumentName(),
			Symbol: s.get("symbol").oneLine(),
			FeeBps: s.get("fee_bps").basisPoints(fee, feeLimit),
		}
		if line, repeated := firstLine[instrument.Name]; repeated && instrument.Name != "" {
			item.fail("%s is already listed on line %d; remove one of the two", s.get("name").shown(), line)
		} else {
			firstLine[instrument.Name] = item.line
		}
		if needsFee && !venueFee.given() && !s.get("fee_bps").given() {
			venueFee.fail("is required, since quotes are ranked after fees; give your taker fee (25 for 0.25%%) here or on every instrument")
		}
		instruments = append(instruments, instrument)
	}
	if len(instruments) == 0 {
		list.fail("is required; list at least one, such as [BTC-USD]")
	}
	return instruments
}

func (f field) instrumentName() string {
	text := f.text()
	name, err := book.ParseInstrument(text)
	switch base, quote, _ := strings.Cut(name, "-"); {
	case text == "":
		f.fail("is empty; name an instrument, such as BTC-USD")
	case err != nil:
		f.fail("%s is not of the form BASE-QUOTE; write it like BTC-USD, with the venue's own spelling under symbol", f.shown())
	case base == quote:
		f.fail("%s has one asset on both sides; name two", f.shown())
	}
	return name
}

var tokenAddress = regexp.MustCompile(`^0x[0-9a-f]{40}$`)

func readTokens(f field) map[string]string {
	tokens := map[string]string{}
	for _, e := range f.entries() {
		address := strings.ToLower(e.text())
		if _, err := book.ParseInstrument(e.key + "-USD"); err != nil {
			e.fail("cannot be an asset's name; write it as in the instrument, such as WETH")
		} else if !tokenAddress.MatchString(address) {
			e.fail("is not a token's address; write 0x and all 40 hexadecimal digits")
		}
		tokens[strings.ToUpper(e.key)] = address
	}
	return nilIfEmpty(tokens)
}

var managedHeaders = []string{
	"Connection", "Content-Length", "Transfer-Encoding", "Upgrade",
	"Sec-Websocket-Extensions", "Sec-Websocket-Key", "Sec-Websocket-Version",
}

func readHeaders(f field) map[string]string {
	headers := map[string]string{}
	for _, e := range f.entries() {
		name := http.CanonicalHeaderKey(e.key)
		headers[name] = e.oneLine()
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			e.fail(`cannot be a header's name; write "Name: value", with a space after the colon and none before`)
		case slices.Contains(managedHeaders, name):
			e.fail("is set by the connection itself; remove it")
		case headers[name] == "":
			e.fail("is empty; give a value, or remove the header")
		}
	}
	return nilIfEmpty(headers)
}

// nilIfEmpty keeps {} and a missing key the same connection.
func nilIfEmpty(m map[string]string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	return m
}

func readPaths(f field) Paths {
	s := f.section("bids", "asks", "price", "quantity", "symbol", "time")
	return Paths{
		Bids:     s.get("bids").oneLine(),
		Asks:     s.get("asks").oneLine(),
		Price:    s.get("price").oneLine(),
		Quantity: s.get("quantity").oneLine(),
		Symbol:   s.get("symbol").oneLine(),
		Time:     s.get("time").oneLine(),
	}
}

// IsLabel reports whether text may name a venue.
func IsLabel(text string) bool { return safeLabel.MatchString(text) }
