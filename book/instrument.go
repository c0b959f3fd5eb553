package book

import (
	"fmt"
	"strings"
	"unicode"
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
