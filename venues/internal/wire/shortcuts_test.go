package wire

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/transport"
)

// The quick ways to read must agree with the plain ones, which FuzzScanner holds to encoding/json.

// room keeps a value far enough from the end of the data to be read in words.
var room = strings.Repeat(" ", 20)

func FuzzShortcuts(f *testing.F) {
	for _, seed := range []string{
		`[["65123.6","0.119625"],["1","0"]]`, `[["1","2","0",[4]],["3","4"]]`, `[["1\u0032","3\"4"]]`, `[["1", "2"]]`, `[[1,2]]`, `[["1"]]`,
		`[[]]`, `[["12345678","`, `[["12345678.12345678","123456789"],["1.123456789","1."]]`, `[["0","1"],["1","2"],7]`, `[["1","2"],]`,
		`{"at":"noon","price":1.5,"qty":"2"}`, `{"at":"\",","price":1,"qty":"2"}`, `{"at":"","price":1e-3,"qty":"123456789012.5"}`,
		`{"at":"a","price":,"qty":"2"}`, `{"at":"a","price":1,"qty":"2 "}`, `{"at":"a","price":1,"qty":"\u0032"}`, `{"at":"a","price":1`,
		`7`, `12345678`, `1234567890123456`, `12345678901234567`, `12.5`, `12:`, `1/`, "1\xb0",
	} {
		f.Add([]byte(seed))
		f.Add([]byte(seed + room))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		checkLevels(t, text)
		checkGuess(t, text)
		checkUint(t, text)
	})
}

func TestNumbersOfEveryLengthReadTheSameInWords(t *testing.T) {
	number := rapid.StringMatching(`[0-9]{0,10}(\.[0-9]{0,10})?`)
	rapid.Check(t, func(t *rapid.T) {
		var levels []string
		for range 20 {
			levels = append(levels, fmt.Sprintf(`["%s","%s"]`, number.Draw(t, "price"), number.Draw(t, "quantity")))
			price, quantity := number.Draw(t, "price"), number.Draw(t, "quantity")
			right := checkGuess(t, fmt.Appendf(nil, `{"at":"noon","price":%s,"qty":"%s"}%s`, price, quantity, room))
			require.Equal(t, strings.Trim(price, ".") != "" && strings.Trim(quantity, ".") != "", right)
			checkUint(t, []byte(rapid.StringMatching(`[0-9]{1,21}`).Draw(t, "count")+room))
		}
		checkLevels(t, []byte("["+strings.Join(levels, ",")+"]"+room))
	})
}

func checkLevels(t require.TestingT, text []byte) {
	quick, plain := Scan(text), Scan(text)
	if plain.Peek() != '[' {
		return
	}
	var got, want transport.Change
	quick.Levels(&got, book.Asks)
	for range plain.Array() {
		if plain.Peek() != '[' {
			want.Fail(ErrShape)
			continue
		}
		var pair [2][]byte
		for i := range plain.Array() {
			if i < len(pair) {
				pair[i] = plain.Text()
			}
		}
		want.Add(book.Asks, pair[0], pair[1])
	}
	if finishAlike(t, &quick, &plain) {
		require.Equal(t, want, got)
	}
}

// checkGuess reports whether the guess was right.
func checkGuess(t require.TestingT, text []byte) bool {
	quick, plain := Scan(text), Scan(text)
	g := quick.Guess()
	g.Expect(`{"at":"`)
	at := g.Text()
	g.Expect(`","price":`)
	price, priceText := g.Number()
	g.Expect(`,"qty":"`)
	quantity, quantityText := g.Number()
	if g.Expect(`"}`); !quick.Accept(g) {
		require.Equal(t, plain, quick, "a wrong guess reads nothing")
		return false
	}
	var want [][]byte
	for range plain.Object() {
		want = append(want, plain.Text())
	}
	require.Equal(t, want, [][]byte{at, priceText, quantityText})
	for i, got := range []book.Number{price, quantity} {
		n, err := book.Parse(want[i+1], book.Exact)
		require.NoError(t, err)
		require.Equal(t, n, got)
	}
	finishAlike(t, &quick, &plain)
	return true
}

func checkUint(t require.TestingT, text []byte) {
	quick, plain := Scan(text), Scan(text)
	got, ok := quick.Uint()
	digits := string(plain.Text())
	want, err := strconv.ParseUint(digits, 10, 64)
	if require.Equal(t, err == nil && len(digits) < 20, ok); ok {
		require.Equal(t, want, got)
	}
	finishAlike(t, &quick, &plain)
}

// finishAlike requires the same verdict of both scanners, and reports whether it is good.
func finishAlike(t require.TestingT, quick, plain *Scanner) bool {
	err := plain.Finish()
	require.Equal(t, err, quick.Finish())
	return err == nil
}
