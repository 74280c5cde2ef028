package client

import (
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// FromStore reads a StateStore's rows, and then follows its changes. Totals of it take a changed row back out, and a
// Feed gets a tombstone for a row that goes.
func FromStore(name string) PipeSource { return PipeSource{api.DefinePipe{Store: name}} }

// Deduplicate filters out a record if one with the same field, and within so much event time of it, has passed.
func (s PipeSource) Deduplicate(by api.Field, within time.Duration) PipeSource {
	s.command.Operation.Deduplicate = &api.Deduplication{By: by, Within: within}
	return s
}

// Join pairs each record of FromFeed with those of a second Feed, which expressions then see as row.
// By default a record without a partner is dropped.
//
//	client.FromFeed("shop.orders").
//		Join("shop.payments", api.Join{Left: api.JSONField("id"), Right: api.JSONField("order"), Within: time.Hour}).
//		Forward("shop.paid")
func (s PipeSource) Join(feed string, on api.Join) PipeSource {
	s.command.JoinFeed = feed
	s.command.Operation.Join = &on
	return s
}

// JoinOrQuarantine is Join, and sends the records without a partner to a Feed.
func (s PipeSource) JoinOrQuarantine(feed string, on api.Join, quarantine string) PipeSource {
	on.OnMiss = api.MissQuarantine
	s.command.QuarantineFeed = quarantine
	return s.Join(feed, on)
}
