package wire

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The quick ways to read a level must agree with the plain ones, which FuzzScanner holds to encoding/json.
func FuzzShortcuts(f *testing.F) {
	for _, seed := range []string{
		`["65123.6","0.119625"]        `, `["1","2","0",[4]]`, `["1\u0032","3\"4"]        `, `["1", "2"]`, `[1,2]`, `["1"]`, `[]`, `["12345678","`,
		`{"price":1.5,"qty":"2"}`, `{"qty":2,"price":1}`, `{"price":1,"qty":2,"price":3}`, `{"price":1}`, `{"price": 1,"qty":2 }`, `{"price":,"qty":2}`, `7`,
	} {
		f.Add([]byte(seed))
	}
	keys := NewRecord("price", "qty")
	f.Fuzz(func(t *testing.T, text []byte) {
		var got, want [2][]byte
		quick, plain := Scan(text), Scan(text)
		switch plain.Peek() {
		case '[':
			got[0], got[1] = quick.Pair()
			for i := range plain.Array() {
				if i < len(want) {
					want[i] = plain.Text()
				}
			}
		case '{':
			quick.Record(keys, got[:])
			for key := range plain.Object() {
				if i, known := map[string]int{"price": 0, "qty": 1}[string(key)]; known {
					want[i] = plain.Text()
				}
			}
		default:
			quick.Record(keys, got[:])
			plain.Raw()
		}
		err := plain.Finish()
		if require.Equal(t, err, quick.Finish()); err == nil {
			require.Equal(t, want, got)
		}
	})
}
