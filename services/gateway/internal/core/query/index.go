package query

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Index reads a page of an Index.
func (s Service) Index(ctx context.Context, index catalog.Rowset, request api.QueryIndex) (api.IndexRows, error) {
	limit := clamp(request.Limit, defaultPageRows)
	if request.Limit != nil && *request.Limit != int64(limit) {
		return api.IndexRows{}, api.Errorf(api.InvalidRequest, "the limit cannot be %d", *request.Limit).
			WithRemedy("use one from 1 to %d, and page with after", api.MaxRows)
	}
	found, err := matchIndex(index.Targets(0), request.Mode, request.Match)
	if err != nil {
		return api.IndexRows{}, err
	}
	request.Strict = request.Strict || index.Strict
	page, err := s.ask(ctx, index, question{
		query: indexrpc.RowQuery{Call: strictCall(request.Strictness)},
		named: new(uint8), match: found, RowOptions: request.RowOptions, limit: limit, after: request.After,
	})
	if err != nil {
		return api.IndexRows{}, err
	}
	progress := page.progress
	answer := api.IndexRows{
		Index: index.Name, IndexID: index.ID, Generation: progress.Generation, ServedBy: progress.Node,
		Rows:          make([]api.IndexRow, len(page.Rows)),
		AppliedCursor: progress.Applied, TargetCursor: progress.Target, Behind: progress.Behind,
		Truncated: page.More || len(page.Rows) == limit, Next: page.next, Count: page.count, Warnings: page.warnings,
	}
	for i, row := range page.Rows {
		answer.Rows[i] = api.IndexRow{Key: row.Key, Payload: nonNil(row.Payload)}
	}
	s.count(request.Mode, answer)
	return answer, nil
}

// matchIndex is the entries that a query finds in an Index.
func matchIndex(fields []scalar.Target, mode api.QueryMode, m api.Match) (none match, _ error) {
	switch {
	case mode == api.ModeExact && len(m.Values) == len(fields):
		return matchEqual(fields, m.Values)
	case mode == api.ModeExact:
		const cause = "the Index has %d fields, and the query %d values"
		return none, api.Errorf(api.InvalidRequest, cause, len(fields), len(m.Values)).
			WithRemedy("give one for each field, or match the first ones with a prefix query")
	case mode != api.ModePrefix && mode != api.ModeRange && mode != api.ModeOpenRange:
		return none, api.Errorf(api.InvalidRequest, "there is no query mode %.40q", mode).
			WithRemedy("use exact, prefix, range or open_range")
	case len(m.Leading) >= len(fields):
		const cause = "the Index has %d fields, and the query %d leading values"
		return none, api.Errorf(api.InvalidRequest, cause, len(fields), len(m.Leading)).
			WithRemedy("give fewer, or match all fields with an exact query")
	case mode == api.ModePrefix:
		return matchPrefix(fields, m.Leading, m.PartialText)
	case m.Lower == nil && m.Upper == nil, mode == api.ModeRange && (m.Lower == nil || m.Upper == nil):
		return none, api.Errorf(api.InvalidRequest, "the range lacks a bound").
			WithRemedy("give both lower and upper, or one of them in the mode open_range")
	}
	return matchRange(fields, m.Leading, m.Lower, m.Upper)
}
