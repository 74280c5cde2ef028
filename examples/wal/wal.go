package main

import (
	"context"
	"errors"
	"iter"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// logKey is the key of every entry. One key has one order, however the Feed is split.
const logKey = "log"

// Replica keeps some state in step with a write-ahead log. It is a standby until it
// takes over. It belongs to one goroutine at a time.
type Replica[Entry any] struct {
	client *client.Client
	log    client.Feed[string, Entry]
	apply  func(Entry)
	// applied is the Cursor of the last entry given to apply. A real service saves
	// it with each snapshot of its state, and starts from there.
	applied api.Cursor
	writer  *client.Writer
}

// NewReplica makes a standby, which gives each committed entry to apply: once, and in order.
func NewReplica[Entry any](c *client.Client, feed string, apply func(Entry)) *Replica[Entry] {
	return &Replica[Entry]{client: c, log: client.NewFeed(c, feed, codec.String(), codec.JSON[Entry]()), apply: apply}
}

// StandBy applies entries as they are committed, until ctx ends or the log is
// sealed. Reading fences nobody, so there may be any number of standbys.
func (r *Replica[Entry]) StandBy(ctx context.Context) error {
	return r.replay(r.log.Follow(ctx, r.applied))
}

// TakeOver makes this the only Replica that can write. The order of its two steps
// is the point: once the old primary is fenced the log cannot grow, so reading to
// its end gives all that was ever committed.
func (r *Replica[Entry]) TakeOver(ctx context.Context) error {
	r.writer = nil
	writer, err := r.client.OpenWriter(ctx, r.log.Name(), r.log.Name())
	if err != nil {
		return err
	}
	if err := r.replay(r.log.Records(ctx, r.applied)); err != nil {
		return err
	}
	r.writer = writer
	return nil
}

func (r *Replica[Entry]) replay(records iter.Seq2[client.Record[string, Entry], error]) error {
	for record, err := range records {
		if err != nil {
			return err
		}
		r.apply(record.Value)
		r.applied = record.Cursor
	}
	return nil
}

// ErrStandby is the error of a Commit by a Replica that is not the primary.
var ErrStandby = errors.New("this replica is a standby; take over first")

// Commit logs an entry, and then applies it. It fails with api.StaleEpoch once
// another Replica has taken over.
//
// After a failed append the Replica is a standby again, because the entry may be in
// the log all the same. StandBy or TakeOver finds out.
func (r *Replica[Entry]) Commit(ctx context.Context, entry Entry) error {
	if r.writer == nil {
		return ErrStandby
	}
	content, err := r.log.Content(logKey, entry)
	if err != nil {
		return err
	}
	result, err := r.writer.Append(ctx, content)
	if err != nil {
		r.writer = nil
		return err
	}
	r.apply(entry)
	r.applied = result.Cursor
	return nil
}
