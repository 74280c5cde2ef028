package query

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// question is one page of a run of rows.
type question struct {
	query indexrpc.RowQuery
	// named is nil for rows in key order.
	named *uint8
	match
	api.RowOptions
	limit int
	after *api.PageToken
}

// page answers a question.
type page struct {
	indexrpc.RowPage
	progress indexrpc.Progress
	next     *api.PageToken
	// count is nil unless it was asked for.
	count    *int64
	warnings []api.Warning
}

// ask reads one page. A caller that cannot go on to the next one is refused, rather than given a page that is short
// without saying so.
func (s Service) ask(ctx context.Context, row catalog.Rowset, q question) (p page, err error) {
	tooLong := func(span scalar.Span) bool { return max(len(span.From), len(span.To)) > api.MaxRowKeyBytes }
	if q.named != nil && slices.ContainsFunc(q.spans, tooLong) {
		return p, api.Errorf(api.InvalidRequest, "the values are longer than any row's can be").
			WithRemedy("keep them to %d bytes", api.MaxRowKeyBytes)
	}
	// An index node would refuse it too, but only once it has a copy that serves.
	if _, err := expr.NewRowFilter(q.Where); err != nil {
		return p, err
	}
	selection := indexrpc.Selection{Named: q.named, Limit: q.limit, RowOptions: q.RowOptions}
	if len(q.spans) == 1 {
		selection.Span = q.spans[0]
	} else {
		selection.Only = q.spans
	}
	if q.Count {
		selection.Limit = math.MaxInt32
	}
	first := q.after == nil || *q.after == ""
	if !first {
		rest, err := resume(row, *q.after, q.Reverse)
		if err != nil {
			return p, err
		}
		selection.Span = selection.Span.Within(rest)
	}
	probing := first && q.doubt != nil
	if probing {
		q.query.Selections = []indexrpc.Selection{q.doubt.probe(q.named)}
	}
	q.query.Selections = append(q.query.Selections, selection)
	rows, err := s.Router.Read(ctx, row, q.query)
	if err != nil {
		return p, err
	}
	p.RowPage, p.progress = rows.Pages[len(rows.Pages)-1], rows.Progress
	mayBeShort := q.after != nil || q.query.MaxBytes > 0 || q.RowOptions != api.RowOptions{}
	if p.More && len(p.Rows) < q.limit && !mayBeShort {
		return p, api.Errorf(api.InvalidRequest, "the rows come to more than %d bytes", api.MaxRowsBytes).
			WithRemedy(`lower the limit, or send "after":"" to get them in pages`)
	}
	s.goOn(ctx, row, q.query, selection, &p)
	if probing && rows.Pages[0].Count > 0 {
		q.warnings = append(q.warnings, q.doubt.warning(rows.Pages[0].Last))
	}
	p.warnings = slices.Concat(p.progress.Warnings, q.warnings, p.Warnings)
	if p.More {
		p.next = token(row, p.Last, q.Reverse)
	}
	if q.Count {
		p.count = new(int64(p.Count))
	}
	return p, nil
}

// maxJoinedBytes of rows end the joining of pages.
const maxJoinedBytes = 1 << 20

// goOn joins the pages that follow one which has paused, for as long as the Service has patience. Each takes its own
// turn, and its share of the quota. After a failure what there is so far is still a true page.
func (s Service) goOn(
	ctx context.Context, row catalog.Rowset, q indexrpc.RowQuery, selection indexrpc.Selection, p *page,
) {
	small := func() bool {
		return indexrpc.RowsSize(indexrpc.Rows{Pages: []indexrpc.RowPage{p.RowPage}}) < maxJoinedBytes
	}
	for began := time.Now(); p.Paused && time.Since(began) < s.patience && small(); {
		rest := selection
		rest.Span = rest.Span.Within(past(p.Last, selection.Reverse))
		rest.Limit -= len(p.Rows)
		q.Selections = []indexrpc.Selection{rest}
		rows, err := s.Router.Read(ctx, row, q)
		if err != nil {
			return
		}
		more := rows.Pages[0]
		more.Rows = append(p.Rows, more.Rows...) //nolint:gocritic // it takes the place of p's
		more.Count += p.Count
		more.Warnings = api.JoinWarnings(p.Warnings, more.Warnings)
		if more.Last == nil {
			more.Last = p.Last
		}
		p.RowPage, p.progress = more, rows.Progress
	}
}

// token is the last entry of a page, and a CRC-32C that ties it to its Rowset and its direction.
func token(row catalog.Rowset, last []byte, reverse bool) *api.PageToken {
	sum := order.Checksum(last) ^ order.Checksum(row.ID[:])
	if reverse {
		sum = ^sum
	}
	raw := binary.BigEndian.AppendUint32(slices.Clip(last), sum)
	return new(api.PageToken(base64.RawURLEncoding.EncodeToString(raw)))
}

// resume is what follows the page that gave the token.
func resume(row catalog.Rowset, after api.PageToken, reverse bool) (scalar.Span, error) {
	if after == "" {
		return scalar.Span{}, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(string(after))
	last := raw[:max(0, len(raw)-crc32.Size)]
	if err == nil && len(last) <= api.MaxRowKeyBytes && *token(row, last, reverse) == after {
		return past(last, reverse), nil
	}
	return scalar.Span{}, api.Errorf(api.InvalidCursor, "%.64q is not where a page of %s ended", after, row.Name).
		WithRemedy("pass next exactly as the page before gave it, and keep to its direction")
}

// past is what a scan has yet to reach once it has passed a key. With no key it is everything.
func past(last []byte, reverse bool) scalar.Span {
	if reverse {
		return scalar.Span{To: last}
	}
	return scalar.After(last)
}
