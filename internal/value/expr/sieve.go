package expr

import (
	"fmt"

	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// MaxPageCost bounds the work of a Filter for one page, in the units of MaxCost.
const MaxPageCost = 20 * MaxCost

// Sieve runs a Filter over the records or rows of one page, and accounts for those on which it fails.
// It belongs to one goroutine.
type Sieve struct {
	Filter Filter
	// Reserve takes so many more bytes of memory.
	Reserve func(bytes int) error

	reserved, cost int
	failed         uint64
	firstFailure   string
}

// Keeps reports whether a record meets the condition. It fails only for want of memory. name says which record it is,
// should the Filter fail on it. A tombstone need have no payload, so one that cannot be judged just does not match.
func (v *Sieve) Keeps(s *Scope, name func() string) (bool, error) {
	if more := MemoryBytes(len(s.Payload)) - v.reserved; more > 0 {
		if err := v.Reserve(more); err != nil {
			return false, err
		}
		v.reserved += more
	}
	keep, err := v.Filter.Keeps(s)
	v.cost += s.Cost()
	if err == nil || extract.IsTombstone(s.Metadata) {
		return keep, nil
	}
	if v.failed == 0 {
		v.firstFailure = fmt.Sprintf("%s: %.300s", name(), err)
	}
	v.failed++
	return false, nil
}

// Spent reports whether the page has had its share of work.
func (v *Sieve) Spent() bool { return v.cost >= MaxPageCost }

// Warnings tell of the records on which the Filter has failed.
func (v *Sieve) Warnings() []api.Warning {
	if v.failed == 0 {
		return nil
	}
	message := "the filter cannot judge, and so leaves out, " + v.firstFailure
	return []api.Warning{{Code: api.WarnFilterFailed, Message: message, Count: v.failed}}
}
