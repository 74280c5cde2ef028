package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// statementPatience lets a statement, which a person may have typed, answer whole where a route would give many pages.
const statementPatience = 5 * time.Second

// GetIndex answers GET INDEX.
func (s Service) GetIndex(ctx context.Context, state catalog.State, c api.GetIndex) (api.Result, error) {
	index, err := state.Index(c.Index)
	if err != nil {
		return api.Result{}, err
	}
	s.patience = statementPatience
	rows, err := s.Index(ctx, index, c.Query())
	message := summary(len(rows.Rows), rows.Count, "Index "+c.Index, rows.Next, rows.Warnings)
	return catalog.NewResult("GET INDEX", rows, "%s", message), err
}

// Scan answers SCAN STATESTORE.
func (s Service) Scan(ctx context.Context, state catalog.State, c api.ScanStateStore) (api.Result, error) {
	store, err := state.StateStore(c.Store)
	if err != nil {
		return api.Result{}, err
	}
	schema := (*api.RowSchema)(store.Schema)
	prefix, prefixErr := api.RowKeyOf(schema, c.Prefix...)
	from, fromErr := api.RowKeyOf(schema, c.From...)
	to, toErr := api.RowKeyOf(schema, c.To...)
	if err := cmp.Or(prefixErr, fromErr, toErr); err != nil {
		return api.Result{}, err
	}
	s.patience = statementPatience
	page, err := s.iterate(ctx, store, api.Iterate{
		StoreRead: api.StoreRead{Strictness: c.Strictness}, RowOptions: c.RowOptions,
		Prefix: prefix.Key, Leading: prefix.Untyped(schema).Primary, From: from, To: to, Limit: c.Limit,
	}, c.After)
	answer := api.Scanned{
		Rows: storeRows(page.RowPage), Count: page.count, Next: page.next,
		Freshness: freshness(store, page.progress), Warnings: page.warnings,
	}
	message := summary(len(page.Rows), page.count, "StateStore "+c.Store, page.next, page.warnings)
	return catalog.NewResult("SCAN STATESTORE", answer, "%s", message), err
}

// summary is the message of a statement that reads or counts rows.
func summary(rows int, count *int64, of string, next *api.PageToken, warnings []api.Warning) string {
	message := fmt.Sprintf("%d rows of %s", rows, of)
	if count != nil {
		message = fmt.Sprintf("counted %d rows of %s", *count, of)
	}
	if next != nil {
		message += "; more follow AFTER " + string(*next)
	}
	return message + catalog.InMessage(warnings)
}

// Copies answers INSPECT STATESTORE and INSPECT INDEX.
func (s Service) Copies(ctx context.Context, state catalog.State, c api.InspectCopies) (api.Result, error) {
	row, err := state.NamedRowset(c.Kind, c.Name)
	if err != nil {
		return api.Result{}, err
	}
	return catalog.NewResult("INSPECT COPIES", s.Router.Copies(ctx, row), "the copies of %s", c.Name), nil
}

// Collisions answers INSPECT COLLISIONS and INSPECT UNFIT.
func (s Service) Collisions(ctx context.Context, state catalog.State, c api.InspectCollisions) (api.Result, error) {
	row, err := state.NamedRowset(c.Kind, c.Name)
	if err != nil {
		return api.Result{}, err
	}
	span, err := resume(row, c.After, false)
	if err != nil {
		return api.Result{}, err
	}
	q := indexrpc.CollisionQuery{Span: span, Limit: clamp(c.Limit, defaultPageRows), Unfit: c.Unfit}
	page, err := s.Router.Collisions(ctx, row, q)
	answer := api.Collisions{Total: page.Total, Collisions: append([]api.Collision{}, page.Collisions...)}
	if page.More {
		answer.Next = token(row, page.Last, false)
	}
	if c.Unfit {
		return catalog.NewResult("INSPECT UNFIT", answer, "%d keys of %s have no row", page.Total, c.Name), err
	}
	const message = "%d records of %s have lost a unique claim"
	return catalog.NewResult("INSPECT COLLISIONS", answer, message, page.Total, c.Name), err
}

// checkTimeout bounds CheckRebuild and HasRows.
const checkTimeout = 3 * time.Second

// HasRows reports whether a store is known to have a row. One that does not answer is not.
func (s Service) HasRows(ctx context.Context, store catalog.Rowset) bool {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	rows, err := s.Router.Read(ctx, store, indexrpc.AnyRow())
	return err == nil && rows.Any()
}

// CheckRebuild refuses an unforced rebuild that would lose rows to retention. If the
// index nodes cannot say in time it lets the command through, since they check again
// before they begin.
func (s Service) CheckRebuild(ctx context.Context, state catalog.State, command api.Command) error {
	var rows []catalog.Rowset
	switch c := command.(type) {
	case api.RebuildIndex:
		if row, ok := state.Indexes.Named(c.Name); ok && !c.Force {
			rows = append(rows, row)
		}
	case api.RebuildStateStore:
		row, ok := state.StateStores.Named(c.Name)
		isRetry := slices.Contains(row.Tokens, c.Token)
		if ok && !c.Force && !row.Manual && !isRetry {
			rows = append(rows, row)
		}
	case api.RebuildIndexesInDomain:
		if domain, ok := state.Domains.Named(c.Domain); ok && !c.Force {
			rows = slices.Collect(state.Indexes.Under(domain.ID))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	for _, row := range rows {
		if row.Building.Number > 0 {
			continue
		}
		if err := s.Router.CheckRebuild(ctx, row); errors.Is(err, api.SourceLost) {
			return err
		}
	}
	return nil
}
