package transport

import (
	"strings"
	"unicode"
)

const maxDetail = 300 // runes

// clean makes text that may come from a venue fit to show anywhere: one short, printable line
// with no secret in it.
func (w *writer) clean(text string) string {
	var line strings.Builder
	runes := 0
	for _, r := range w.secrets.blank(text) {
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
