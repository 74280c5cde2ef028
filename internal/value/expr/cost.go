package expr

import "fmt"

const (
	// MaxCost bounds one evaluation. A unit is about one operation, or ten bytes of text that it makes.
	MaxCost = 100_000
	// maxScopeCost bounds all the evaluations for one record, which are many under EACH.
	maxScopeCost = 100 * MaxCost
)

// work is cost in thousandths of a unit.
type work int64

// What each thing costs.
const (
	perStep       work = 1000
	perSlot       work = 500 // an element of a list that is made
	perComparison work = 100
	perByteMade   work = 100 // or a digit that is computed
	perMatchStep  work = 10  // a byte of text against an instruction of a pattern
	perByteRead   work = 1
)

var (
	errTooCostly      = fmt.Errorf("it passes the cost limit of %d; have it do less for each record", MaxCost)
	errScopeTooCostly = fmt.Errorf("the record's outputs pass the cost limit of %d together; split the record",
		maxScopeCost)
)

// stop is the panic that ends an evaluation at a limit. An error would not do, since && and || pass over some.
type stop struct{ why error }

// Cost is what all evaluations in the Scope have cost, in the units of MaxCost.
func (s *Scope) Cost() int { return int(s.spent / perStep) }

// spend pays for work that is about to be done.
func (s *Scope) spend(count int, price work) {
	s.spent += work(count) * price
	if s.spent > s.limit {
		panic(stop{errTooCostly})
	}
}

// affordable is how many things of a price the evaluation can still pay for.
func (s *Scope) affordable(price work) int { return int((s.limit - s.spent) / price) }

// metered runs one evaluation under the limits. As in cel-go, a fault in a function fails only that evaluation.
func metered[T any](s *Scope, evaluate func() (T, error)) (made T, err error) {
	if s.Cost() > maxScopeCost {
		return made, errScopeTooCostly
	}
	s.limit = s.spent + MaxCost*perStep
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case stop:
			s.spent = min(s.spent, s.limit) // what was refused was not done
			err = cause.why
		default:
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	s.spend(1, perStep)
	return evaluate()
}
