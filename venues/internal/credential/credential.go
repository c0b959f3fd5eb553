// Package credential checks what a venue's user and key may be.
package credential

import (
	"errors"

	"golang.org/x/net/http/httpguts"
)

// Check refuses credentials that no request could carry. Empty ones pass, since a replay has none.
func Check(user, key string) error {
	switch {
	case !httpguts.ValidHeaderFieldValue(user):
		return errors.New("user: holds a line break or another control character")
	case !httpguts.ValidHeaderFieldValue(key):
		return errors.New("key: holds a line break or another control character")
	default:
		return nil
	}
}
