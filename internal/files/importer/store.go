package importer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// mutationBytes of rows make a mutation full. In base64 that passes a proxy.
const mutationBytes = 512 << 10

// Store is a Target. An import is a series of its mutations, so a run that comes later overwrites no row that has
// changed since.
type Store struct {
	api.StateStore
	// Mutate is the Client's.
	Mutate func(context.Context, api.Mutate) (api.Mutated, error)
	// RetryFor is how long one mutation may go on failing.
	RetryFor time.Duration
}

func (s *Store) primaryKey() []string {
	if s.Schema == nil {
		return nil
	}
	return s.Schema.PrimaryKey
}

func (s *Store) accept(o Options) (*api.RowSchema, error) {
	switch key := s.primaryKey(); {
	case s.Source.Kind != api.SourceManual:
		return nil, fmt.Errorf("%s takes its rows from a Feed; import into that with --feed", s.Name)
	case o.TimeField != "" || o.Key != "":
		return nil, errors.New("--time-field and --key are for a Feed: a store's row has its own key, and no time")
	case len(key) > 0 && o.KeyField != "" && (len(key) > 1 || find(key, o.KeyField) < 0):
		return nil, fmt.Errorf("the key of %s is %s; leave --key-field out", s.Name, strings.Join(key, ", "))
	}
	return s.Schema, nil
}

// identity keeps a store from taking over the rejects of another.
func (s *Store) identity() string { return s.ID.String() }

func (*Store) mayRefuse() bool { return true }

func (s *Store) check(_ *Import, r *Record) (err error) {
	table := (*extract.Schema)(s.Schema)
	switch keyed := len(s.primaryKey()) > 0; {
	case !keyed && len(r.Key) == 0:
		return fmt.Errorf("%s has no primary key; name the column of each row's key with --key-field", s.Name)
	case len(r.Payload) > api.MaxRowBytes:
		return fmt.Errorf("the row is %d bytes, over a store's limit of %d", len(r.Payload), api.MaxRowBytes)
	case r.Deleted && keyed:
		_, err = table.Key(s.op(r).Primary)
	case !r.Deleted && table != nil:
		_, err = table.Row(r.Payload)
	}
	return err
}

func (s *Store) op(r *Record) api.RowOp {
	op := api.RowOp{Kind: api.DeleteRow}
	if !r.Deleted {
		op = api.RowOp{Kind: api.PutRow, Payload: bytes.Clone(r.Payload)}
	}
	switch key := s.primaryKey(); {
	case len(key) == 0:
		op.Key = bytes.Clone(r.Key)
	case r.Deleted:
		for _, column := range key {
			value := extract.At(r.Payload, column)
			if value.Type == gjson.Null && len(key) == 1 && len(r.Key) > 0 {
				value.Raw = string(tabular.AppendText(nil, string(r.Key))) // a tombstone may have nothing else
			}
			op.Primary = append(op.Primary, json.RawMessage(cmp.Or(value.Raw, "null")))
		}
	}
	return op
}

// load is one run of an import into a Store.
type load struct {
	*Store
	im *Import
	at step
	// resumed says that an earlier run has sent the mutation at this step.
	resumed bool
	// queue has the rows from that step on.
	queue       []queued
	queuedBytes int
	written     int64
}

type queued struct {
	op     api.RowOp
	number int64
	row    tabular.Row
}

func (q queued) size() int { return len(q.op.Key) + len(q.op.Payload) }

func (s *Store) write(ctx context.Context, im *Import) (written, refused int64, _ error) {
	l := load{Store: s, im: im}
	last, err := l.send(ctx, nil)
	if err != nil {
		return 0, 0, err
	}
	l.at, l.resumed = stepNumbered(last.LaterStep), last.LaterStep != 0
	l.at.row = max(l.at.row, 1)
	if l.at.row <= im.Rows {
		err = l.run(ctx)
	}
	return l.written, l.at.refused, err
}

func (l *load) run(ctx context.Context) error {
	err := l.im.Each(ctx, l.at.row, func(r *Record) (err error) {
		next := queued{l.op(r), r.Number, tabular.Row{Place: r.Row.Place, Text: bytes.Clone(r.Row.Text)}}
		l.queue, l.queuedBytes = append(l.queue, next), l.queuedBytes+next.size()
		for err == nil && (len(l.queue) >= api.MaxRows || l.queuedBytes >= mutationBytes) {
			err = l.advance(ctx)
		}
		return err
	})
	for err == nil && len(l.queue) > 0 {
		err = l.advance(ctx)
	}
	if err != nil {
		return err
	}
	l.at = step{row: l.im.Rows + 1, refused: l.at.refused}
	_, err = l.send(ctx, nil)
	return err
}

// advance sends the mutation at the present step, and takes the next step.
func (l *load) advance(ctx context.Context) error {
	var ops []api.RowOp
	for size := 0; len(ops) < min(len(l.queue), l.at.rows()) && size < mutationBytes; {
		size += l.queue[len(ops)].size()
		ops = append(ops, l.queue[len(ops)].op)
	}
	answer, err := l.send(ctx, ops)
	first, resumed := l.queue[0], l.resumed
	l.resumed = false
	// The answer to an earlier run's mutation is as old as that run, and its cause may have been mended since.
	stale := resumed && !l.im.rejects.has(first.number) && l.at.tries < maxTries
	switch {
	case answer.LaterStep != 0:
		return errors.New("another run of this import is ahead of this one")
	case err == nil && resumed:
	case err == nil:
		l.written += int64(len(ops))
	case !isAboutRow(err):
		return err
	case len(ops) > 1 || stale:
		l.at.tries++
		return nil
	default:
		if err := l.im.rejects.refuse(first.row.Bad("", err), first.number); err != nil {
			return err
		}
		l.at.refused = min(l.at.refused+1, maxRefused)
	}
	l.at = l.at.after(l.queue[len(ops)-1].number)
	for _, done := range l.queue[:len(ops)] {
		l.queuedBytes -= done.size()
	}
	l.queue = slices.Delete(l.queue, 0, len(ops))
	return nil
}

func (l *load) send(ctx context.Context, ops []api.RowOp) (api.Mutated, error) {
	const pause = 100 * time.Millisecond
	mutation := api.Mutate{Store: l.Name, Ops: ops, Series: "import-" + l.im.id, Step: l.at.number()}
	for began := time.Now(); ; {
		answer, err := l.Mutate(ctx, mutation)
		passing := errors.Is(err, api.TryAgain) || errors.Is(err, api.Unknown)
		if !passing || time.Since(began) >= l.RetryFor || !retry.Heed(ctx, max(pause, retry.WaitAskedBy(err))) {
			return answer, err
		}
	}
}

func isAboutRow(err error) bool {
	causes := []api.Code{api.UniqueCollision, api.SchemaViolation, api.StoreTooLarge, api.TooLarge, api.InvalidRequest}
	return errors.Is(err, api.Refused) && slices.Contains(causes, api.AsError(err).Code)
}
