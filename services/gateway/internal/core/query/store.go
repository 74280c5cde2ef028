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
	keys, err := keyReadings(store, request.RowKey)
	if err != nil {
		return api.LookedUp{}, err
	}
	many, err := s.LookupMany(ctx, store, api.LookupMany{StoreRead: request.StoreRead, Keys: keys})
	many.Rows = slices.DeleteFunc(many.Rows, func(row *api.StoreRow) bool { return row == nil })
	if len(many.Rows) > 1 {
		return api.LookedUp{}, api.Errorf(api.InvalidRequest, "the key names %d rows, as a number and as a text",
			len(many.Rows)).WithRemedy(`scan for it to get them all, or write a text in double quotes, as in "10115"`)
	}
	if err != nil || len(many.Rows) == 0 {
		answer := api.LookedUp{Freshness: many.Freshness, Warnings: many.Warnings}
		if len(many.Unfit) > 0 {
			answer.Unfit = &many.Unfit[0]
		}
		return answer, err
	}
	row := many.Rows[0]
	return api.LookedUp{
		Found: true, Payload: row.Payload, Freshness: many.Freshness,
		AppliedCursor: &row.AppliedCursor, RowSeq: row.Sequence, Warnings: many.Warnings,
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
	answer.Warnings = rows.Progress.Warnings
	answer.Unfit = rows.Unfit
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
	if err := cmp.Or(columnsErr, nameErr); err != nil {
		return api.GotBy{}, err
	}
	found, err := matchNamed(store.Targets(named), request)
	if err != nil {
		return api.GotBy{}, err
	}
	page, err := s.ask(ctx, store, question{
		query: q, named: &named, match: found, RowOptions: request.RowOptions,
		limit: clamp(request.Limit, defaultGetByRows), after: request.After,
	})
	return api.GotBy{
		Rows: storeRows(page.RowPage), Next: page.next, Count: page.count,
		Freshness: freshness(store, page.progress), Warnings: page.warnings,
	}, err
}

func matchNamed(targets []scalar.Target, request api.GetBy) (match, error) {
	bounded := request.Lower != nil || request.Upper != nil
	switch {
	case bounded == (len(request.Values) > 0):
		return match{}, api.Errorf(api.InvalidRequest, "the request must have either values or bounds").
			WithRemedy("send values, or one or both of lower and upper")
	case len(request.Values) > api.MaxTupleValues:
		return match{}, mutation.CheckTuple(request.Values)
	case len(request.Values) > 1 && targets[0].Extracted:
		return match{}, api.Errorf(api.InvalidRequest, "%s holds one value, and the request has %d",
			targets[0].Name, len(request.Values)).WithRemedy("ask for each by itself")
	case !bounded:
		return matchEqual(targets, request.Values)
	}
	found, err := matchRange(targets, nil, request.Lower, request.Upper)
	if err == nil && request.Lower != nil && request.Upper != nil && found.spans[0].Empty() {
		err = api.Errorf(api.StoreConflict, "no value lies between the bounds").
			WithRemedy("make lower the lesser; null comes first, then booleans, numbers, bytes and text")
	}
	return found, err
}

// Iterate reads a page of rows in key order.
func (s Service) Iterate(ctx context.Context, store catalog.Rowset, request api.Iterate) (api.Iterated, error) {
	page, err := s.iterate(ctx, store, request, nil)
	if err != nil {
		return api.Iterated{}, err
	}
	answer := api.Iterated{
		StoreID: store.ID, Rows: storeRows(page.RowPage), Count: page.count, Warnings: page.warnings,
		PinnedSeq: page.progress.Sequence, Behind: page.progress.Behind, ServedBy: page.progress.Node,
	}
	if page.More || len(page.Rows) == clamp(request.Limit, defaultPageRows) {
		answer.NextKey, answer.NextAfterKey = page.Last, page.Last
	}
	return answer, nil
}

func (s Service) iterate(
	ctx context.Context, store catalog.Rowset, request api.Iterate, after *api.PageToken,
) (page, error) {
	q, columnsErr := queryFor(store, request.StoreRead)
	spans, spanErr := keySpans(store, request)
	if err := cmp.Or(columnsErr, spanErr); err != nil {
		return page{}, err
	}
	q.MaxBytes = maxIterateBytes
	return s.ask(ctx, store, question{
		query: q, match: match{spans: spans}, RowOptions: request.RowOptions,
		limit: clamp(request.Limit, defaultPageRows), after: after,
	})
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
