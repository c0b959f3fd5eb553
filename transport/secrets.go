package transport

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	redacted = "REDACTED"
	// A shorter secret, or a number, may turn up by chance inside other words and numbers.
	unmistakable = 8 // bytes
)

// secrets is every spelling of a venue's secrets, longest first, since one may hold another.
type secrets []string

func newSecrets(plain []string) (s secrets) {
	for _, text := range plain {
		if text == "" {
			continue
		}
		inJSON, _ := json.Marshal(text) // a string cannot fail
		s = append(s, text, url.QueryEscape(text), url.PathEscape(text))
		for _, quoted := range []string{strconv.Quote(text), string(inJSON)} {
			inner := quoted[1 : len(quoted)-1]
			s = append(s, inner, strings.ReplaceAll(inner, "/", `\/`))
		}
	}
	slices.SortFunc(s, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(s)
}

// Blank returns text without the venue's secrets, as taps and recordings show it.
func (v Venue) Blank(text string) string { return newSecrets(v.Secrets).blank(text) }

func (s secrets) blank(text string) string {
	for _, secret := range s {
		text = blankOne(text, secret)
	}
	return text
}

// blankTraffic leaves market data readable: a short number in it is taken for a price or a size,
// and a binary message keeps its length.
func (s secrets) blankTraffic(t Traffic) Traffic {
	if len(s) == 0 {
		return t
	}
	marketData := t.Type == TrafficFrame || t.Type == TrafficReply && t.Status/100 == 2
	data := string(t.Data)
	for _, secret := range s {
		switch short := len(secret) < unmistakable; {
		case short && (t.Binary || marketData && isNumber(secret)):
		case t.Binary:
			data = strings.ReplaceAll(data, secret, strings.Repeat("*", len(secret)))
		default:
			data = blankOne(data, secret)
		}
	}
	t.URL, t.Data = s.blank(t.URL), []byte(data)
	return t
}

// blankOne blanks a secret that could be mistaken only where it stands alone.
func blankOne(text, secret string) string {
	if len(secret) >= unmistakable && !isNumber(secret) {
		return strings.ReplaceAll(text, secret, redacted)
	}
	var blanked strings.Builder
	copied := 0
	for at := 0; ; at++ {
		found := strings.Index(text[at:], secret)
		if found < 0 {
			return blanked.String() + text[copied:]
		}
		at += found
		if end := at + len(secret); !wordGoesOn(text, at-1, -1) && !wordGoesOn(text, end, +1) {
			blanked.WriteString(text[copied:at] + redacted)
			copied, at = end, end-1
		}
	}
}

// wordGoesOn reports whether the byte at i, reached in the direction step, continues a word or number.
func wordGoesOn(text string, i, step int) bool {
	in := func(i int, low, high byte) bool { return i >= 0 && i < len(text) && low <= text[i] && text[i] <= high }
	return in(i, '0', '9') || in(i, 'a', 'z') || in(i, 'A', 'Z') || in(i, '.', '.') && in(i+step, '0', '9')
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789.") == "" }
