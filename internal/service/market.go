package service

import (
	"context"

	aggregatorv1 "github.com/aggregator/aggregator/api/aggregator/v1"
	"github.com/aggregator/aggregator/internal/answer"
	"github.com/aggregator/aggregator/internal/streams"
)

// marketService is the MarketService: the desk answers the unary calls, and the hub the streams.
type marketService struct {
	aggregatorv1.UnsafeMarketServiceServer // A new RPC is to fail the build, not the call.
	*answer.Desk
	*streams.Hub
}

// Quote returns a message that is good only for sending: the encoded reply lies in its unknown
// fields, which protobuf writes as they are.
func (s marketService) Quote(ctx context.Context, req *aggregatorv1.QuoteRequest) (*aggregatorv1.QuoteResponse, error) {
	encoded, err := s.EncodedQuote(ctx, req)
	if err != nil {
		return nil, err
	}
	reply := new(aggregatorv1.QuoteResponse)
	reply.ProtoReflect().SetUnknown(encoded)
	return reply, nil
}
