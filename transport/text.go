package transport

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	maxDetail = 300 // runes
	// Blanking anything shorter would garble prices and words, and it could be guessed anyway.
	shortestSecret = 4
)

// newBlanker returns what removes the secrets from a text, also where a URL or JSON escaped them.
func newBlanker(secrets []string) *strings.Replacer {
	var forms, pairs []string
	for _, secret := range secrets {
		if quoted := strconv.Quote(secret); len(secret) >= shortestSecret {
			forms = append(forms, secret, url.QueryEscape(secret), url.PathEscape(secret), quoted[1:len(quoted)-1])
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may hold another
	for _, form := range forms {
		pairs = append(pairs, form, "REDACTED")
	}
	return strings.NewReplacer(pairs...)
}

// clean makes text that may come from a venue fit to show anywhere: one short, printable line
// with no secret in it.
func (w *writer) clean(text string) string {
	var line strings.Builder
	runes := 0
	for _, r := range w.secrets.Replace(text) {
		if runes++; runes > maxDetail {
			return line.String() + "…"
		}
		if !unicode.IsPrint(r) {
			r = ' '
		}
		line.WriteRune(r)
	}
	return line.String()
}

// cleanError stands in for an error whose own text may hold a secret.
type cleanError struct {
	text string
	kind error
}

func (e *cleanError) Error() string { return e.text }
func (e *cleanError) Unwrap() error { return e.kind }

// Blank returns text without the venue's secrets, as taps and recordings show it.
func (v Venue) Blank(text string) string { return newBlanker(v.Secrets).Replace(text) }
