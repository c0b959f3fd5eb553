package feed_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aggregator/aggregator/feed"
)

func ExampleRead() {
	unplug := make(chan struct{})
	thermometer := feed.Feed[int]{
		MaxAge: time.Minute,
		Run: func(_ context.Context, pub *feed.Publisher[int]) error {
			pub.Publish(21)
			<-unplug
			return errors.New("unplugged")
		},
	}

	ctx := context.Background()
	stream := feed.Read(ctx, "hall", thermometer, feed.Options{})
	defer stream.Close(ctx)
	for event := range stream.Events(ctx) {
		switch event.Kind {
		case feed.Published:
			fmt.Println(event.Label, "reads", event.Snapshot)
			close(unplug)
		case feed.Withdrawn:
			fmt.Println(event.Label, "is withdrawn")
		case feed.Ended:
			fmt.Println(event.Ending)
		}
	}
	// Output:
	// hall reads 21
	// hall is withdrawn
	// the feed failed: unplugged
}
