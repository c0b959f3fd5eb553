package answer

import (
	"encoding/binary"
	"time"

	"github.com/aggregator/aggregator/pricing"
)

// Finding is what one reading of the venues gave for a question.
type Finding struct {
	question Question
	time     time.Time
	view     pricing.View
	quote    pricing.Quote

	unknown error // the instrument or a venue is not configured
	refused error // by pricing
}

// Answer makes the finding's messages, which is most of what an answer costs.
func (f *Finding) Answer() (Answer, error) {
	switch q := f.question; {
	case f.unknown != nil:
		return Answer{}, f.unknown
	case f.refused != nil:
		return Answer{}, refusal(q, f.refused, f.view.Excluded)
	case q.kind == bookKind:
		return Answer{Book: bookOf(q, f.view)}, nil
	case q.kind == priceKind:
		return Answer{Price: priceOf(q, f.view)}, nil
	default:
		return Answer{Quote: quoteOf(q, &f.quote, f.time)}, nil
	}
}

// AppendAvailability appends a key to all of the finding but its figures: whether there is an answer,
// which venues it could use, and why not the others. Keys are only good for comparing.
func (f *Finding) AppendAvailability(key []byte) []byte {
	text := func(s string) { key = append(binary.AppendUvarint(key, uint64(len(s))), s...) }
	for _, err := range [...]error{f.unknown, f.refused} {
		if err != nil {
			text(err.Error())
		}
	}
	for i := range f.view.Sources {
		key = append(key, '+')
		text(f.view.Sources[i].Venue)
	}
	for _, e := range f.view.Excluded {
		key = append(key, '-', byte(e.Reason))
		text(e.Venue)
		text(e.Maker)
		text(Text(e.Detail))
	}
	return key
}
