package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

// lookUp answers as many Lookups as fit in the store's answers, which includes the first. The rows take their
// memory from ctx's Lease.
func (s *session) lookUp(ctx context.Context, lookups []operate.Lookup) error {
	calls, ctx := errgroup.WithContext(ctx)
	for part := range slices.Chunk(lookups, api.MaxRows) {
		calls.Go(func() error { return s.lookUpPart(ctx, part) })
	}
	return calls.Wait()
}

func (s *session) lookUpPart(ctx context.Context, lookups []operate.Lookup) error {
	store, _ := s.Catalog.State().StateStores.Get(s.pipe.LookupStore())
	// The records are in hand, so a strict read has every row that was acknowledged before them. A store whose
	// Feed has been dropped has all that it ever will.
	strict := s.pipe.Operation.Freshness == api.LookupStrict || !s.Catalog.State().IsDropped(store.Feed)
	query, err := lookupQuery(store, s.pipe.Operation, lookups, strict)
	if err != nil {
		return err
	}
	if err := s.awaitRate(ctx, store.ID, quota.Read); err != nil {
		return err
	}
	rows, err := s.Rows.Read(ctx, store, query)
	if err := cmp.Or(s.checkOwner(), err); err != nil {
		return err
	}
	s.Quotas.Charge(store.ID, quota.Read, quota.AnswerBytes(rows))
	if rows.Progress.Partial {
		return api.Errorf(api.StoreUnavailable, "StateStore %s is still building", store.Name).
			WithRemedy("wait; INSPECT STATESTORE shows how far it is")
	}
	for _, page := range rows.Pages {
		if len(page.Rows) > 0 {
			rows.Found = append(rows.Found, &page.Rows[0])
		} else if !page.More { // otherwise the answer ran out of bytes, and this is its last page
			rows.Found = append(rows.Found, nil)
		}
	}
	if len(rows.Found) == 0 {
		return errors.New("the store's answer is empty")
	}
	unfit := map[string]bool{}
	for _, record := range rows.Unfit {
		unfit[string(record.Key)] = true
	}
	for i, row := range rows.Found {
		lookups[i] = operate.Lookup{Value: lookups[i].Value, Answered: true, Sequence: rows.Progress.Sequence}
		lookups[i].Unfit = len(unfit) > 0 && unfit[string(query.Keys[i])]
		if row != nil {
			lookups[i].Found = true
			lookups[i].Payload = row.Payload
		}
	}
	return nil
}

// lookupQuery asks for rows by key or, if the operation names one, for the first row under a named key. Each value
// is read as the type of that key.
func lookupQuery(
	store catalog.Rowset, op api.Operation, lookups []operate.Lookup, strict bool,
) (indexrpc.RowQuery, error) {
	call := indexrpc.RowCall{Strict: strict, Wait: api.MaxStrictMillis * time.Millisecond}
	query := indexrpc.RowQuery{Call: call}
	switch {
	case op.Named != nil:
		named, err := store.NamedKey(*op.Named)
		if err != nil {
			return query, err
		}
		target := store.Targets(named)[0]
		entries := func(v api.Value) scalar.Span { return scalar.Equal(v) }
		for _, l := range lookups {
			query.Selections = append(query.Selections, firstOf(&named, readings(target, l.Value), entries))
		}
	case (*api.RowSchema)(store.Schema).KeyType(0) == api.ColumnAny:
		row := func(v api.Value) scalar.Span {
			key := store.KeyFor(v)
			return scalar.Span{From: key, To: scalar.After(key).From}
		}
		for _, l := range lookups {
			query.Selections = append(query.Selections, firstOf(nil, readings(scalar.Target{}, l.Value), row))
		}
	default:
		for _, l := range lookups {
			query.Keys = append(query.Keys, store.KeyFor(api.BytesValue([]byte(scalar.Spelling(l.Value)))))
		}
	}
	return query, nil
}

// readings gives the values of a Target that a field stands for. One that the Target cannot hold is left as it is, and
// finds no row.
func readings(target scalar.Target, field api.Value) []api.Value {
	if target.Type == "" && field.Kind == api.ValueBytes { // a key or metadata has no type either
		values, _ := scalar.Target{Extracted: true}.Read(field) // there are none unless it is text
		return append(values, field)
	}
	values, err := target.Read(field)
	if err != nil {
		return []api.Value{field}
	}
	return values
}

// firstOf selects the first row that has any of the values.
func firstOf(named *uint8, values []api.Value, spanOf func(api.Value) scalar.Span) indexrpc.Selection {
	selection := indexrpc.Selection{Named: named, Limit: 1}
	for _, v := range values {
		selection.Only = append(selection.Only, spanOf(v))
	}
	slices.SortFunc(selection.Only, func(a, b scalar.Span) int { return bytes.Compare(a.From, b.From) })
	return selection
}
