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
	span, err := indexSpan(len(index.Fields), request.Mode, request.Match)
	if err != nil {
		return api.IndexRows{}, err
	}
	request.Strict = request.Strict || index.Strict
	q := indexrpc.RowQuery{Call: strictCall(request.Strictness)}
	selection := indexrpc.Selection{Named: new(uint8), Span: span, Limit: limit}
	page, progress, err := s.page(ctx, index, q, selection, request.After)
	if err != nil {
		return api.IndexRows{}, err
	}
	answer := api.IndexRows{
		Index: index.Name, IndexID: index.ID, Generation: progress.Generation, ServedBy: progress.Node,
		Rows:          make([]api.IndexRow, len(page.Rows)),
		AppliedCursor: progress.Applied, TargetCursor: progress.Target, Behind: progress.Behind,
		Truncated: page.More || len(page.Rows) == limit, Next: token(index, page.Last, page.More),
	}
	for i, row := range page.Rows {
		answer.Rows[i] = api.IndexRow{Key: row.Key, Payload: nonNil(row.Payload)}
	}
	s.count(request.Mode, answer)
	return answer, nil
}

// indexSpan is the entries that a query matches, in an Index of so many fields.
func indexSpan(fields int, mode api.QueryMode, m api.Match) (none scalar.Span, _ error) {
	switch {
	case mode == api.ModeExact && len(m.Values) == fields:
		return scalar.Equal(m.Values...), nil
	case mode == api.ModeExact:
		const cause = "the Index has %d fields, and the query %d values"
		return none, api.Errorf(api.InvalidRequest, cause, fields, len(m.Values)).
			WithRemedy("give one for each field, or match the first ones with a prefix query")
	case mode != api.ModePrefix && mode != api.ModeRange:
		return none, api.Errorf(api.InvalidRequest, "there is no query mode %.40q", mode).
			WithRemedy("use exact, prefix or range")
	case len(m.Leading) >= fields:
		const cause = "the Index has %d fields, and the query %d leading values"
		return none, api.Errorf(api.InvalidRequest, cause, fields, len(m.Leading)).
			WithRemedy("give fewer, or match all fields with an exact query")
	case mode == api.ModeRange && (m.Lower == nil || m.Upper == nil):
		return none, api.Errorf(api.InvalidRequest, "the range lacks a bound").WithRemedy("give both lower and upper")
	case mode == api.ModeRange:
		return scalar.Between(m.Leading, m.Lower, m.Upper), nil
	case m.PartialText != nil:
		return scalar.TextPrefixed(m.Leading, *m.PartialText), nil
	}
	return scalar.Continuing(scalar.Leading(m.Leading...)), nil
}
