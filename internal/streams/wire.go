package streams

import (
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	aggregatorv1 "github.com/aggregator/aggregator/api/aggregator/v1"
	"github.com/aggregator/aggregator/internal/queue"
)

// The fields that differ from stream to stream. WatchResponse and SubscribeResponse are the same on the wire.
const (
	responseUpdates  protowire.Number = 1
	responseSendTime protowire.Number = 2
	updateTopicID    protowire.Number = 1
	updateChanges    protowire.Number = 7
	updateReplaced   protowire.Number = 8
	timestampSeconds protowire.Number = 1
	timestampNanos   protowire.Number = 2
)

// envelopes carry responses that are already encoded, as unknown fields, which protobuf copies to
// the wire as they are. An envelope is free again when its send returns: gRPC has copied it by
// then, and the server has no stats handler that could keep it.
var envelopes = sync.Pool{New: func() any { return new(emptypb.Empty) }}

// sendResponse sends entries as one response, which is a heartbeat if there are none.
func sendResponse(send func(proto.Message) error, entries []entry, now time.Time) error {
	envelope := envelopes.Get().(*emptypb.Empty)
	defer envelopes.Put(envelope)
	fields := envelope.ProtoReflect()
	fields.SetUnknown(appendResponse(fields.GetUnknown()[:0], entries, now))
	return send(envelope)
}

func appendResponse(b []byte, entries []entry, now time.Time) []byte {
	var scratch [32]byte
	for _, e := range entries {
		own := appendVarint(scratch[:0], updateTopicID, uint64(e.Topic.ID))
		for change := aggregatorv1.Change_CHANGE_TOP; change <= aggregatorv1.Change_CHANGE_AVAILABILITY; change++ {
			if e.Kinds&(queue.Kinds(1)<<change) != 0 {
				own = appendVarint(own, updateChanges, uint64(change))
			}
		}
		own = appendVarint(own, updateReplaced, e.Replaced)
		b = appendMessage(b, responseUpdates, own, e.Value.at(now))
	}
	stamp := appendVarint(scratch[:0], timestampSeconds, uint64(now.Unix()))
	stamp = appendVarint(stamp, timestampNanos, uint64(now.Nanosecond()))
	return appendMessage(b, responseSendTime, stamp, nil)
}

func appendVarint(b []byte, field protowire.Number, value uint64) []byte {
	if value == 0 {
		return b
	}
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), value)
}

// appendMessage appends a message whose fields come in two parts.
func appendMessage(b []byte, field protowire.Number, first, second []byte) []byte {
	b = protowire.AppendTag(b, field, protowire.BytesType)
	b = protowire.AppendVarint(b, uint64(len(first)+len(second)))
	return append(append(b, first...), second...)
}
