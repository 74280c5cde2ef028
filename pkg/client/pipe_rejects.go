package client

import (
	"context"
	"errors"
	"iter"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Reject is a record that a Pipe could not use.
type Reject struct {
	Kind   api.RejectKind `json:"kind"`
	Reason string         `json:"reason"`
	// SourceCursor is where the record lies in the Pipe's source.
	SourceCursor api.Cursor `json:"source_cursor"`
	// Record has the key, payload, metadata and event time that it came with. The rest is of the rejects Feed.
	Record api.Record `json:"record"`
}

// Rejects yields the records that the next retry would take. Those of one key come in order.
// It needs the right to read both the rejects Feed and the Pipe's source.
func (p Pipe) Rejects(ctx context.Context) iter.Seq2[Reject, error] {
	return func(yield func(Reject, error) bool) {
		pipe, err := p.await(ctx, func(now api.Pipe) bool { return now.State != api.PipeStarting })
		switch {
		case err != nil:
		case pipe.RejectsFeed == "":
		case pipe.Counts == nil:
			err = api.Errorf(api.Unavailable, "no worker says which rejects of Pipe %s have been retried", p.Name).
				WithRemedy("try again, or read them all from Feed %s", pipe.RejectsFeed)
		default:
			err = p.readRejects(ctx, pipe, pipe.RetriedThrough, yield)
		}
		if err != nil {
			yield(Reject{}, err)
		}
	}
}

func (p Pipe) readRejects(ctx context.Context, pipe api.Pipe, after api.Cursor, yield func(Reject, error) bool) error {
	// notes are those whose records have yet to come, by the sequence numbers of those.
	notes := map[uint64]Reject{}
	for record, err := range p.client.Records(ctx, api.StreamRead{Feed: pipe.RejectsFeed, After: after}) {
		switch {
		case errors.Is(err, api.CursorExpired) && after != "": // all that is left is newer
			return p.readRejects(ctx, pipe, "", yield)
		case err != nil:
			return err
		case record.ProducerID != pipe.ID:
			continue
		}
		reject, noted := notes[record.Sequence]
		delete(notes, record.Sequence)
		if !noted {
			reject = takeMarks(record.Metadata)
		}
		if !noted && record.Metadata[api.RejectNote] != nil {
			notes[record.Sequence+1] = reject
			continue
		}
		reject.Record = record
		if !yield(reject, nil) {
			break
		}
	}
	return nil
}

// takeMarks moves what a Pipe has said of a record out of its metadata.
func takeMarks(metadata map[string][]byte) Reject {
	take := func(name string) string {
		defer delete(metadata, name)
		return string(metadata[name])
	}
	take(api.RejectPipe)
	return Reject{
		Kind:         api.RejectKind(take(api.RejectKindName)),
		Reason:       take(api.RejectReason),
		SourceCursor: api.Cursor(take(api.RejectCursor)),
	}
}

// Retry has the Pipe send its rejects through its present definition, once. It does not wait: AwaitRetry does.
// A record stays rejected if it would take a StateStore or an Index back to an older value of its key.
func (p Pipe) Retry(ctx context.Context) error { return p.client.do(ctx, api.RetryPipe{Name: p.Name}) }

// ForceRetry is Retry even for the records that newer ones of their keys have followed.
func (p Pipe) ForceRetry(ctx context.Context) error {
	return p.client.do(ctx, api.RetryPipe{Name: p.Name, Force: true})
}

// AwaitRetry blocks until no retry is left to finish, or until the Pipe is found paused. It outwaits a Pipe that is
// blocked. If ctx ends first, it returns ctx's error and the last description.
func (p Pipe) AwaitRetry(ctx context.Context) (api.Pipe, error) {
	return p.await(ctx, func(now api.Pipe) bool {
		return now.Stage == api.PipePaused || now.Counts != nil && !now.Retrying
	})
}
