// Package produce is the gateway's side of both ways to write: the protocol's
// requests, and the producers' streams.
package produce

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/fair"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
)

// maxRunBytes is where a request's records are cut into another log entry.
const maxRunBytes = 4 << 20

// Router is what a Service needs of a feeds.Router.
type Router interface {
	Append(ctx context.Context, feed uuid.UUID, a storagerpc.Append) ([]stream.Receipt, error)

	OpenProducer(ctx context.Context, feed, named uuid.UUID) (api.ProducerSession, error)
	KnowsProducer(ctx context.Context, feed, named uuid.UUID) (bool, error)
	KeepProducer(ctx context.Context, feed, producer uuid.UUID)
	Pipeline(feed, producer uuid.UUID, epoch order.Epoch) *feeds.Pipeline
}

// Service is safe for concurrent use.
type Service struct {
	Catalog catalogcache.Source
	Router  Router
	Schemas *schema.Checker
	Budget  *memory.Budget
	Quotas  *quota.Limiter
	Turns   *fair.Turns
	Demand  *observe.Demand
	Hot     *HotKeys
	// Committed times each batch from its submission.
	Committed metrics.Timer
	Tracer    tracing.Tracer
}

// AppendByWriters appends records in order. One that is malformed, or that the caller
// may not write, refuses them all. One that a Feed refuses leaves those before it written.
func (s Service) AppendByWriters(
	ctx context.Context, who auth.Identity, records []api.WriterAppend,
) ([]api.AppendResult, error) {
	for i, r := range records {
		if err := check(r.RequestID, r.Content); err != nil {
			return nil, InRecord(err, i, len(records))
		}
		// The first Writer is checked in its turn, which comes before anything is written.
		laterWriter := i > 0 && r.Writer != records[i-1].Writer
		if laterWriter && who.Limited() {
			if _, err := s.session(ctx, who, r.Writer, order.Epoch(r.SessionEpoch)); err != nil {
				return nil, InRecord(err, i, len(records))
			}
		}
	}
	if err := s.admitWriters(ctx, who, records); err != nil {
		return nil, err
	}
	results := make([]api.AppendResult, 0, len(records))
	for len(results) < len(records) {
		written := len(results)
		var err error
		results, err = s.appendRun(ctx, who, results, nextRun(records[written:]))
		if err != nil && written > 0 {
			err = api.AsError(retry.AfterChange(err)).WithContext("the first %d of the records were written", written)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (s Service) appendRun(
	ctx context.Context, who auth.Identity, results []api.AppendResult, run []api.WriterAppend,
) ([]api.AppendResult, error) {
	epoch := order.Epoch(run[0].SessionEpoch)
	writer, err := s.session(ctx, who, run[0].Writer, epoch)
	if err != nil {
		return nil, err
	}
	var b batch.Builder
	b.Grow(bytesOf(run))
	for step, r := range run {
		b.Add(batch.Record{RequestID: r.RequestID, Content: r.Content}, uint32(step))
	}
	return s.append(ctx, results, writer.Parent, storagerpc.Append{
		Origin: storagerpc.FromWriter, Producer: writer.ID, Epoch: epoch, Floor: writer.Floor(),
		Send: stream.Send{Batch: b.Finish()},
	})
}

// InRecord says which record of a batch a refusal is about.
func InRecord(err error, index, count int) error {
	if count == 1 {
		return err
	}
	return api.AsError(err).WithContext("records[%d]", index)
}

// nextRun is the leading records that can share a log entry.
func nextRun(records []api.WriterAppend) []api.WriterAppend {
	bytes := 0
	for i, r := range records {
		bytes += batch.FrameBytes(r.Content)
		sameSession := r.Writer == records[0].Writer && r.SessionEpoch == records[0].SessionEpoch
		if i > 0 && (!sameSession || bytes > maxRunBytes) {
			return records[:i]
		}
	}
	return records
}

func bytesOf(records []api.WriterAppend) (bytes int) {
	for _, r := range records {
		bytes += batch.FrameBytes(r.Content)
	}
	return bytes
}

// session finds a Writer that the caller may use, and that has had the epoch. Whether it still
// does is for the range to say, since only there can a retry be told from a fenced append.
func (s Service) session(
	ctx context.Context, who auth.Identity, name string, epoch order.Epoch,
) (catalog.Writer, error) {
	return catalogcache.Resolve(ctx, s.Catalog, func(state catalog.State) (catalog.Writer, error) {
		if err := who.Check(state, func(a catalog.Access) error { return a.UseWriter(name) }); err != nil {
			return catalog.Writer{}, err
		}
		writer, err := state.Writer(name)
		if err == nil && (epoch == 0 || epoch > writer.Epoch) {
			err = api.Errorf(api.StaleEpoch, "Writer %s has no session at epoch %d", name, epoch).
				WithRemedy("run OPEN WRITER SESSION %s, and send the session_epoch that it returns", name)
		}
		return writer, err
	})
}

// AppendToFeed appends one record of a raw session.
func (s Service) AppendToFeed(ctx context.Context, r api.FeedAppend) (api.AppendResult, error) {
	if err := check(r.RequestID, r.Content); err != nil {
		return api.AppendResult{}, err
	}
	if r.Sequence > math.MaxInt64 {
		return api.AppendResult{}, api.Errorf(api.InvalidRequest, "the sequence %d is too large", r.Sequence).
			WithRemedy("keep sequences below 2^53")
	}
	result, err := s.appendByName(ctx, r)
	if !errors.Is(err, errOutdated) {
		return result, err
	}
	// Nothing was written, and the name may be another Feed's by now.
	if _, err := s.Catalog.Fresh(ctx); err != nil {
		return api.AppendResult{}, err
	}
	return s.appendByName(ctx, r)
}

// errOutdated marks storage's refusal of a Feed that the mirror took for the holder of a name.
var errOutdated = errors.New("the mirror is behind")

func (s Service) appendByName(ctx context.Context, r api.FeedAppend) (api.AppendResult, error) {
	feed, err := s.Catalog.Feed(ctx, r.Feed)
	if err != nil {
		return api.AppendResult{}, err
	}
	if err := s.admit(feed.ID); err != nil {
		return api.AppendResult{}, err
	}
	var b batch.Builder
	b.Grow(batch.FrameBytes(r.Content))
	b.Add(batch.Record{RequestID: r.RequestID, Content: r.Content}, 0)
	results, err := s.append(ctx, nil, feed.ID, storagerpc.Append{
		Origin: storagerpc.FromSession, Producer: r.WriterSessionID, Epoch: order.Epoch(r.WriterEpoch),
		Attachment: s.Catalog.State().AttachmentID(feed),
		Send:       stream.Send{Base: order.Offset(r.Sequence), Batch: b.Finish()},
	})
	if errors.Is(err, api.NotFound) && errors.Is(err, api.Refused) {
		err = errors.Join(err, errOutdated)
	}
	if err != nil {
		return api.AppendResult{}, err
	}
	return results[0], nil
}

func check(requestID uuid.UUID, content api.Content) error {
	if requestID == uuid.Nil {
		return api.Errorf(api.InvalidRequest, "request_id is missing or all zeros").
			WithRemedy("give each record a new UUID, and keep it for retries")
	}
	return batch.Check(content)
}

// append commits one batch, and adds a result for each of its records.
func (s Service) append(
	ctx context.Context, results []api.AppendResult, feed uuid.UUID, a storagerpc.Append,
) ([]api.AppendResult, error) {
	bytes := len(a.Batch.Bytes())
	s.Quotas.Charge(feed, quota.Write, bytes)
	turn := s.Turns.Take(ctx, bytes)
	defer turn.End()
	if err := s.conform(ctx, feed, a.Batch); err != nil {
		return nil, err
	}
	began := time.Now()
	receipts, err := s.Router.Append(ctx, feed, a)
	if err != nil {
		return nil, err
	}
	s.Committed.Since(began)
	s.Quotas.Appended(feed, bytes)
	s.Demand.Appended(a.Batch.Len(), bytes)
	pressure := pressureOf(s.Budget.Pressure(), time.Since(began))
	hotKeys := s.Hot.of(feed)
	for i, outcome := range stream.Outcomes(a.Batch, receipts) {
		hot := hotKeys != nil && slices.Contains(hotKeys, order.HashOf(a.Batch.Key(i)))
		results = append(results, api.AppendResult{
			MessageID: a.Batch.RequestID(i), Cursor: outcome.Position.Cursor(feed),
			Deduplicated: outcome.Duplicate, Durability: api.MajorityCommitted, Feedback: advise(pressure, hot),
		})
	}
	return results, nil
}
