package credential_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aggregator/aggregator/venues/internal/credential"
)

func TestCheck(t *testing.T) {
	assert.NoError(t, credential.Check("", ""))
	assert.EqualError(t, credential.Check("acme\x00", "k"), "user: holds a line break or another control character")
	assert.EqualError(t, credential.Check("acme", "hunter2\n"), "key: holds a line break or another control character")
}
