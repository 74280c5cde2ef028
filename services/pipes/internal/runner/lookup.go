package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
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
	for i, row := range rows.Found {
		lookups[i] = operate.Lookup{Value: lookups[i].Value, Answered: true, Sequence: rows.Progress.Sequence}
		if row != nil {
			lookups[i].Found = true
			lookups[i].Payload = row.Payload
		}
	}
	return nil
}

// lookupQuery asks for rows by key or, if the operation names one, for the first row under a named key.
func lookupQuery(
	store catalog.Rowset, op api.Operation, lookups []operate.Lookup, strict bool,
) (indexrpc.RowQuery, error) {
	call := indexrpc.RowCall{Strict: strict, Wait: api.MaxStrictMillis * time.Millisecond}
	query := indexrpc.RowQuery{Call: call}
	if op.Named == nil {
		for _, l := range lookups {
			query.Keys = append(query.Keys, store.KeyFor(l.Value))
		}
		return query, nil
	}
	named, err := store.NamedKey(*op.Named)
	if err != nil {
		return query, err
	}
	for _, l := range lookups {
		selection := indexrpc.Selection{Named: &named, Only: store.EntriesFor(named, l.Value), Limit: 1}
		query.Selections = append(query.Selections, selection)
	}
	return query, nil
}
