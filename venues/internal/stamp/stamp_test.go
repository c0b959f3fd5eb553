package stamp_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aggregator/aggregator/venues/internal/stamp"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"100":                       "1970-01-01T00:01:40Z",
		"1700000000":                "2023-11-14T22:13:20Z",
		"1700000000.123":            "2023-11-14T22:13:20.123Z",
		"1.7e9":                     "2023-11-14T22:13:20Z",
		"99999999999":               "5138-11-16T09:46:39Z",
		"100000000000":              "1973-03-03T09:46:40Z",
		"1700000000123.5":           "2023-11-14T22:13:20.1235Z",
		"1700000000123456":          "2023-11-14T22:13:20.123456Z",
		"1700000000123456789":       "2023-11-14T22:13:20.123456789Z",
		"2023-11-15T00:13:20+02:00": "2023-11-14T22:13:20Z",
	} {
		assert.Equal(t, want, stamp.Parse([]byte(text)).UTC().Format(time.RFC3339Nano), text)
	}
	for _, text := range []string{"", "0", "0.5", "-5", "null", "yesterday", "9e19", "1e999999", "2023-11-14 22:13:20"} {
		assert.Zero(t, stamp.Parse([]byte(text)), text)
	}
}
