package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxIterateBytes bounds one page of an iteration.
const maxIterateBytes = 8 << 20

// Store resolves a StateStore's name.
func (s Service) Store(ctx context.Context, name string) (catalog.Rowset, error) {
	if name == api.SchemaRegistry {
		return s.registry(ctx)
	}
	return catalogcache.Resolve(ctx, s.Catalog, func(state catalog.State) (catalog.Rowset, error) {
		return state.StateStore(name)
	})
}

func queryFor(store catalog.Rowset, request api.StoreRead) (indexrpc.RowQuery, error) {
	q := indexrpc.RowQuery{Call: strictCall(request.Strictness), Columns: request.Columns}
	return q, checkColumns(store, request.Columns)
}

func checkColumns(store catalog.Rowset, columns []string) error {
	switch {
	case len(columns) == 0:
		return nil
	case store.Schema == nil:
		return api.Errorf(api.InvalidRequest, "StateStore %s has no columns", store.Name).
			WithRemedy("read whole payloads, or define a store with COLUMNS")
	}
	return store.Schema.CheckColumns(columns)
}

func freshness(store catalog.Rowset, p indexrpc.Progress) api.Freshness {
	f := api.Freshness{
		StoreID: store.ID, AppliedSeq: p.Sequence, CommittedSeq: p.Sequence, Behind: p.Behind, ServedBy: p.Node,
	}
	if p.Behind {
		f.CommittedSeq++
	}
	return f
}

func storeRow(r indexrpc.Row) api.StoreRow {
	cursor := fmt.Sprintf("%020d", r.Sequence)
	return api.StoreRow{Key: r.Key, Payload: nonNil(r.Payload), Sequence: r.Sequence, AppliedCursor: cursor}
}

func storeRows(page indexrpc.RowPage) []api.StoreRow {
	rows := make([]api.StoreRow, len(page.Rows))
	for i, r := range page.Rows {
		rows[i] = storeRow(r)
	}
	return rows
}

// Lookup reads one row.
func (s Service) Lookup(ctx context.Context, store catalog.Rowset, request api.Lookup) (api.LookedUp, error) {
	keys := []api.RowKey{request.RowKey}
	many, err := s.LookupMany(ctx, store, api.LookupMany{StoreRead: request.StoreRead, Keys: keys})
	if err != nil || many.Rows[0] == nil {
		return api.LookedUp{Freshness: many.Freshness}, err
	}
	row := many.Rows[0]
	return api.LookedUp{
		Found: true, Payload: row.Payload, Freshness: many.Freshness,
		AppliedCursor: &row.AppliedCursor, RowSeq: row.Sequence,
	}, nil
}

// LookupMany reads rows as they were at one moment.
func (s Service) LookupMany(
	ctx context.Context, store catalog.Rowset, request api.LookupMany,
) (answer api.LookedUpMany, err error) {
	q, err := queryFor(store, request.StoreRead)
	if err != nil {
		return answer, err
	}
	if len(request.Keys) == 0 || len(request.Keys) > api.MaxRows {
		return answer, api.Errorf(api.InvalidRequest, "the lookup has %d keys", len(request.Keys)).
			WithRemedy("send from 1 to %d", api.MaxRows)
	}
	for _, given := range request.Keys {
		key, err := store.Key(given)
		if err != nil {
			return answer, err
		}
		if tooLong := api.AsError(mutation.CheckSize(key, nil)); tooLong != nil {
			tooLong.Code = api.InvalidRequest
			return answer, tooLong
		}
		q.Keys = append(q.Keys, key)
	}
	rows, err := s.Router.Read(ctx, store, q)
	if err != nil {
		return answer, err
	}
	if len(rows.Found) < len(q.Keys) {
		return answer, api.Errorf(api.StoreTooLarge, "the rows come to more than %d bytes", api.MaxRowsBytes).
			WithRemedy("ask for fewer at once")
	}
	answer = api.LookedUpMany{Rows: make([]*api.StoreRow, len(rows.Found)), Freshness: freshness(store, rows.Progress)}
	for i, found := range rows.Found {
		if found != nil {
			answer.Rows[i] = new(storeRow(*found))
		}
	}
	return answer, nil
}

// GetBy reads a page of the rows under a named key.
func (s Service) GetBy(ctx context.Context, store catalog.Rowset, request api.GetBy) (api.GotBy, error) {
	q, columnsErr := queryFor(store, request.StoreRead)
	named, nameErr := store.NamedKey(request.NamedKey)
	span, spanErr := namedSpan(store, request)
	if err := cmp.Or(columnsErr, nameErr, spanErr); err != nil {
		return api.GotBy{}, err
	}
	selection := indexrpc.Selection{Named: &named, Span: span, Limit: clamp(request.Limit, defaultGetByRows)}
	page, progress, err := s.page(ctx, store, q, selection, request.After)
	next := token(store, page.Last, page.More)
	return api.GotBy{Rows: storeRows(page), Next: next, Freshness: freshness(store, progress)}, err
}

func namedSpan(store catalog.Rowset, request api.GetBy) (scalar.Span, error) {
	bounded := request.Lower != nil || request.Upper != nil
	if bounded == (len(request.Values) > 0) {
		return scalar.Span{}, api.Errorf(api.InvalidRequest, "the request must have either values or bounds").
			WithRemedy("send values, or one or both of lower and upper")
	}
	if !bounded {
		values := slices.Clone(request.Values)
		values[0] = store.EntryFor(request.NamedKey, values[0])
		return scalar.Equal(values...), mutation.CheckTuple(values)
	}
	asStored := func(b *api.Bound) *api.Bound {
		if b == nil {
			return nil
		}
		cast := *b
		cast.Value = store.EntryFor(request.NamedKey, b.Value)
		return &cast
	}
	span := scalar.Between(nil, asStored(request.Lower), asStored(request.Upper))
	if span.Empty() {
		return span, api.Errorf(api.StoreConflict, "no value lies between the bounds").
			WithRemedy("make lower the lesser; null comes first, then booleans, integers, bytes and text")
	}
	return span, nil
}

// Iterate reads a page of rows in key order.
func (s Service) Iterate(ctx context.Context, store catalog.Rowset, request api.Iterate) (api.Iterated, error) {
	q, columnsErr := queryFor(store, request.StoreRead)
	span, spanErr := keySpan(store, request)
	if err := cmp.Or(columnsErr, spanErr); err != nil {
		return api.Iterated{}, err
	}
	limit := clamp(request.Limit, defaultPageRows)
	q.Selections = []indexrpc.Selection{{Span: span, Limit: limit}}
	q.MaxBytes = maxIterateBytes
	rows, err := s.Router.Read(ctx, store, q)
	if err != nil {
		return api.Iterated{}, err
	}
	page, progress := rows.Pages[0], rows.Progress
	answer := api.Iterated{
		StoreID: store.ID, Rows: storeRows(page),
		PinnedSeq: progress.Sequence, Behind: progress.Behind, ServedBy: progress.Node,
	}
	if page.More || len(page.Rows) == limit {
		answer.NextKey, answer.NextAfterKey = page.Last, page.Last
	}
	return answer, nil
}

// keySpan is the keys that meet all of an iteration's conditions.
func keySpan(store catalog.Rowset, request api.Iterate) (scalar.Span, error) {
	leading, err := store.KeyPrefix(api.RowKey{Primary: request.Leading})
	from, fromErr := store.KeyPrefix(request.From)
	to, toErr := store.KeyPrefix(request.To)
	if max(len(leading), len(from), len(to), len(request.Prefix), len(request.AfterKey)) > api.MaxRowKeyBytes {
		err = api.Errorf(api.InvalidRequest, "a key is longer than any row's can be").
			WithRemedy("keep it to %d bytes", api.MaxRowKeyBytes)
	}
	span := scalar.Continuing(leading)
	if err == nil && len(request.Leading) > 0 && len(request.Leading) == len(store.Schema.PrimaryKey) {
		span.To = scalar.After(leading).From // a whole key is no prefix
	}
	span = span.Within(scalar.Prefixed(request.Prefix))
	span = span.Within(scalar.Span{From: from, To: to})
	span = span.Within(scalar.After(request.AfterKey))
	return span, cmp.Or(err, fromErr, toErr)
}

// Changes reads a page of the changelog.
func (s Service) Changes(ctx context.Context, store catalog.Rowset, request api.ReadChanges) (api.ChangePage, error) {
	if request.NewOnly && request.After != "" {
		return api.ChangePage{}, api.Errorf(api.InvalidRequest, "new_only cannot go with after").
			WithRemedy("send new_only first, and then only the Cursor that it gave")
	}
	if err := checkColumns(store, request.Columns); err != nil {
		return api.ChangePage{}, err
	}
	request.Limit = new(int64(clamp(request.Limit, defaultPageRows)))
	request.WaitMillis = min(max(request.WaitMillis, 0), api.MaxWaitMillis)
	page, err := s.Router.Changes(ctx, store, request)
	page.StoreID = store.ID
	if page.Changes == nil {
		page.Changes = []api.Change{}
	}
	return page, err
}
