package streams

import (
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	aggregatorv1 "github.com/aggregator/aggregator/api/aggregator/v1"
	"github.com/aggregator/aggregator/internal/queue"
)

// ageSlack is how far the ages in an update may fall behind before it is encoded again.
const ageSlack = 100 * time.Millisecond

// payload is the part of an Update that is the same on every stream, encoded once.
type payload struct {
	time time.Time // When it was worked out.
	size int

	mu      sync.Mutex
	encoded []byte    // Replaced, never changed.
	agedTo  time.Time // When the ages in it were true.
}

func newPayload(update *aggregatorv1.Update, now time.Time) *payload {
	update.Time = timestamppb.New(now)
	encoded := encode(update)
	return &payload{time: now, size: len(encoded), encoded: encoded, agedTo: now}
}

// Size makes a payload a queue.Value.
func (p *payload) Size() int { return p.size }

// at returns the encoding to send now: the time that it has waited is added to its ages.
func (p *payload) at(now time.Time) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	if waited := now.Sub(p.agedTo); waited > ageSlack {
		update := new(aggregatorv1.Update)
		if err := proto.Unmarshal(p.encoded, update); err != nil {
			panic(err)
		}
		for _, source := range sourcesOf(update) {
			source.Age = durationpb.New(source.GetAge().AsDuration() + waited)
		}
		p.encoded, p.agedTo = encode(update), now
	}
	return p.encoded
}

// updateOf returns an entry as a message that is only fit to be sent. Protobuf copies unknown fields
// to the wire as they are, so the payload costs a copy, and arrives as the known fields that it holds.
func updateOf(e queue.Entry[*payload], now time.Time) *aggregatorv1.Update {
	update := &aggregatorv1.Update{TopicId: e.Topic.ID, Changes: changeLists[e.Kinds], Replaced: e.Replaced}
	update.ProtoReflect().SetUnknown(e.Value.at(now))
	return update
}

// encode fails only on a string that is not UTF-8, which package answer never returns.
func encode(m proto.Message) []byte {
	encoded, err := proto.Marshal(m)
	if err != nil {
		panic(err)
	}
	return encoded
}
