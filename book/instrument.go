package book

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const maxInstrumentName = 64

// ParseInstrument returns the usual spelling, "BTC-USD", of a name such as "btc/usd".
func ParseInstrument(name string) (string, error) {
	if len(name) > maxInstrumentName {
		return "", fmt.Errorf("%.20q… is longer than %d bytes", name, maxInstrumentName)
	}
	usual := strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(name), "/", "-"))
	base, quote, _ := strings.Cut(usual, "-")
	if !isAsset(base) || !isAsset(quote) || len(usual) > maxInstrumentName {
		return "", fmt.Errorf("%q is not of the form BASE-QUOTE, such as BTC-USD", name)
	}
	return usual, nil
}

func isAsset(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._$", r)
	})
}

// Nearest returns up to three of names that a mistyped name may have meant, the likeliest first.
func Nearest(name string, names []string) []string {
	type guess struct {
		name     string
		distance int
	}
	typed := strings.ToUpper(name[:min(len(name), maxInstrumentName)])
	reach := max(2, utf8.RuneCountInString(typed)/2)
	var guesses []guess
	for _, candidate := range names {
		if distance := levenshtein.ComputeDistance(typed, strings.ToUpper(candidate)); distance <= reach {
			guesses = append(guesses, guess{candidate, distance})
		}
	}
	slices.SortFunc(guesses, func(a, b guess) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), strings.Compare(a.name, b.name))
	})
	var nearest []string
	for _, g := range guesses[:min(len(guesses), 3)] {
		nearest = append(nearest, g.name)
	}
	return nearest
}
