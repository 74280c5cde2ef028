package client

import (
	"iter"
	"log/slog"
	"sync"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// page is one answer of a query that has more than one.
type page[Place, Raw any] struct {
	items    []Raw
	next     Place
	more     bool
	warnings []api.Warning
	// count is set in place of the items if it was asked for.
	count *int64
}

func pageOf[Place, Raw any](items []Raw, next Place, more bool, warnings []api.Warning) page[Place, Raw] {
	return page[Place, Raw]{items: items, next: next, more: more, warnings: warnings}
}

func (p page[Place, Raw]) counting(count *int64) page[Place, Raw] {
	p.count = count
	return p
}

// filterFailure is nil unless the page has left out what its filter failed on.
func filterFailure(warnings []api.Warning) error {
	for _, warning := range warnings {
		if warning.Code == api.WarnFilterFailed {
			return warning
		}
	}
	return nil
}

// paged yields the items of one page after another. An item that cannot be decoded comes with its error, as does a
// filter's failure, and the loop may go on past those. A page's error is the last thing yielded.
func paged[Place, Raw, Item any](
	first Place, fetch func(Place) (page[Place, Raw], error), decode func(Raw) (Item, error),
) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for p := (page[Place, Raw]{next: first, more: true}); p.more; {
			var err error
			if p, err = fetch(p.next); err != nil {
				yield(*new(Item), err)
				return
			}
			// It comes first, so that a caller who stops within the page has heard.
			if failure := filterFailure(p.warnings); failure != nil && !yield(*new(Item), failure) {
				return
			}
			for _, raw := range p.items {
				if !yield(decode(raw)) {
					return
				}
			}
		}
	}
}

// counted sums the counts of all pages. If the filter failed on some rows, the rest are counted, and the error is an
// api.Warning.
func counted[Place, Raw any](first Place, fetch func(Place) (page[Place, Raw], error)) (total int64, err error) {
	var warnings []api.Warning
	for p := (page[Place, Raw]{next: first, more: true}); p.more; {
		if p, err = fetch(p.next); err != nil {
			return 0, err
		}
		if p.count == nil {
			return 0, api.Errorf(api.NotSupported, "the gateway does not count rows").WithRemedy("upgrade it")
		}
		total += *p.count
		warnings = api.JoinWarnings(warnings, p.warnings)
	}
	return total, filterFailure(warnings)
}

// warn passes on what an answer says of a StateStore or an Index.
func (c *Client) warn(name string, warnings []api.Warning) {
	for _, warning := range warnings {
		if warning.Code != api.WarnFilterFailed {
			c.onWarning(name, warning)
		}
	}
}

// logWarnings logs each kind of Warning once for each name.
func logWarnings() func(string, api.Warning) {
	const maxRemembered = 1024
	var mu sync.Mutex
	logged := map[[2]string]bool{}
	return func(name string, warning api.Warning) {
		mu.Lock()
		defer mu.Unlock()
		key := [2]string{name, string(warning.Code)}
		if logged[key] {
			return
		}
		if len(logged) == maxRemembered {
			clear(logged)
		}
		logged[key] = true
		slog.Warn("a Whitewater answer has a warning", "name", name, "code", warning.Code, "warning", warning.Message)
	}
}

// rowOptions are what a Store or an Index adds to each query for a run of rows.
type rowOptions struct {
	where   string
	reverse bool
	rows    int64
}

func (o rowOptions) and(condition string) rowOptions {
	switch {
	case o.where == "":
		o.where = condition
	case condition != "":
		o.where = "(" + o.where + "\n) && (" + condition + "\n)" // either may end in a comment
	}
	return o
}

func (o rowOptions) over(own api.RowOptions) api.RowOptions {
	return api.RowOptions{Where: o.and(own.Where).where, Reverse: o.reverse || own.Reverse, Count: own.Count}
}

func (o rowOptions) pageRows() *int64 {
	if o.rows < 1 {
		return new(int64(api.MaxRows))
	}
	return new(min(o.rows, api.MaxRows))
}
