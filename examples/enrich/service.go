package main

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"sync/atomic"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

type order struct {
	Customer string `json:"customer,omitempty"`
	Mail     string `json:"mail,omitempty"`
}

// service is the job written by hand. Run as many instances as you like: they share the orders by key.
//
// A page is acknowledged only after its outputs are, so a crash loses nothing, but may write a page twice.
type service struct {
	customers              client.Store[string, string]
	enriched, deadLettered *client.Producer
	matched, missed        atomic.Int64
}

// serve consumes a Feed until ctx ends.
func (s *service) serve(ctx context.Context, c *client.Client, feed string) error {
	return c.Subscribe(ctx, client.ConsumerConfig{Subscription: feed + ".service", Feed: feed}, s.handle)
}

func (s *service) handle(ctx context.Context, page []api.Record) error {
	var matched int64
	for _, record := range page {
		customer, found, err := s.lookUp(ctx, record.Payload)
		if err != nil {
			return err // the store cannot say, which is no miss: the page comes again
		}
		message := client.Message{
			Key:       record.Key,
			Payload:   record.Payload,
			EventTime: record.EventTime.Time(),
			Metadata:  map[string][]byte{},
		}
		maps.Copy(message.Metadata, record.Metadata)
		out := s.deadLettered
		if found {
			out = s.enriched
			message.Metadata[api.EnrichPayload] = []byte(customer)
			matched++
		}
		if _, err := out.Send(ctx, message); err != nil {
			return err
		}
	}
	_, enrichedErr := s.enriched.Flush(ctx)
	_, deadErr := s.deadLettered.Flush(ctx)
	if err := errors.Join(enrichedErr, deadErr); err != nil {
		return err
	}
	s.matched.Add(matched)
	s.missed.Add(int64(len(page)) - matched)
	return nil
}

// lookUp tries the customer's id, and then the mail address. An order that cannot be read is a miss.
func (s *service) lookUp(ctx context.Context, payload []byte) (customer string, found bool, err error) {
	var o order
	readable := json.Unmarshal(payload, &o) == nil
	if !readable {
		return "", false, nil
	}
	if o.Customer != "" {
		if row, found, err := s.customers.Find(ctx, o.Customer); found || err != nil {
			return row.Value, found, err
		}
	}
	for row, err := range s.customers.FindBy(ctx, "mail", api.TextValue(o.Mail)) {
		return row.Value, err == nil, err
	}
	return "", false, nil
}
