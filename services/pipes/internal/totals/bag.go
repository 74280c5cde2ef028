package totals

import (
	"strconv"

	"github.com/tidwall/btree"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// bag holds each different value, and how often it has come. It gives DISTINCT and PERCENTILE, and in a view MIN, MAX
// and TOP. The journal has each member by itself, so a Step saves only those that it changed.
type bag struct {
	*aggregate
	members *btree.BTreeG[*member]
	dirty   []*member
	count   uint64
	bytes   int
	longest int32
	// pivot lies where the PERCENTILE last did, and below counts the values that are less. So finding it again takes
	// time for the changes since, and not for the size of the bag.
	pivot *member
	below uint64
	// probe is used again for each search.
	probe member
}

type member struct {
	value
	count uint64
	dirty bool
}

func memberLess(a, b *member) bool { return a.compare(&b.value) < 0 }

func newBag(a *aggregate) *bag {
	return &bag{aggregate: a, members: btree.NewBTreeGOptions(memberLess, btree.Options{NoLocks: true})}
}

func (b *bag) find(v *value) *member {
	b.probe.value = *v
	m, _ := b.members.Get(&b.probe)
	b.probe.text = ""
	return m
}

// member finds a value's, or makes one that has no count.
func (b *bag) member(v *value) *member {
	m := b.find(v)
	if m == nil {
		m = &member{value: v.kept()}
		b.members.Set(m)
		b.bytes += valueBytes + int(v.extra)
		b.longest = max(b.longest, v.extra)
	}
	return m
}

func (b *bag) recount(m *member, count uint64) {
	b.count += count - m.count
	if b.pivot != nil && memberLess(m, b.pivot) {
		b.below += count - m.count
	}
	if m.count = count; count == 0 {
		b.members.Delete(m)
		b.bytes -= valueBytes + int(m.extra)
	}
}

// touch has the Step save a member, and returns the bytes that this adds to it.
func (b *bag) touch(m *member) int {
	if m.dirty {
		return 0
	}
	m.dirty = true
	b.dirty = append(b.dirty, m)
	if b.kind == api.Distinct {
		return valueBytes + int(m.extra)
	}
	return stepCopies * (valueBytes + int(m.extra)) // it may be shown, too
}

func (b *bag) add(v *value, _ *origin) int {
	m := b.member(v)
	if m.count > 0 && !b.counted {
		return 0
	}
	b.recount(m, m.count+1)
	return b.touch(m)
}

func (b *bag) remove(v *value) int {
	m := b.find(v)
	if m == nil {
		return 0
	}
	b.recount(m, m.count-1)
	return b.touch(m)
}

func (b *bag) merge(other accumulator) {
	other.(*bag).members.Scan(func(theirs *member) bool {
		m := b.member(&theirs.value)
		b.recount(m, m.count+theirs.count)
		if theirs.dirty {
			b.touch(m)
		}
		return true
	})
}

func (b *bag) appendJSON(to []byte) []byte {
	switch {
	case b.kind == api.Distinct:
		return strconv.AppendInt(to, int64(b.members.Len()), 10)
	case b.kind == api.Percentile && b.count > 0:
		return b.percentile().Append(to)
	}
	var values []value
	numbers := b.holdsNumbers()
	gather := func(m *member) bool {
		if numbers && m.kind != number {
			return len(values) == 0
		}
		for range min(m.count, uint64(b.shown-len(values))) {
			values = append(values, m.value)
		}
		return len(values) < b.shown
	}
	switch {
	case b.kind == api.Min:
		b.members.Scan(gather)
	case numbers:
		b.members.Descend(pastNumbers, gather)
	default:
		b.members.Reverse(gather)
	}
	return b.appendShown(to, values)
}

// pastNumbers sorts after every number, and before all text.
var pastNumbers = &member{value: value{kind: timestamp}}

// holdsNumbers reports whether any value is a number. MIN, MAX and TOP then show no others.
func (b *bag) holdsNumbers() (holds bool) {
	b.members.Descend(pastNumbers, func(m *member) bool {
		holds = m.kind == number
		return false
	})
	return holds
}

// percentile is PostgreSQL's percentile_cont. maxDigits keeps its arithmetic from failing.
func (b *bag) percentile() scalar.Number {
	place, _ := b.fraction.Mul(scalar.Int(int64(b.count - 1)))
	whole, _ := place.Round(0, scalar.Floor)
	rank, _ := whole.Int64()
	low := b.at(uint64(rank))
	between, _ := place.Sub(whole)
	if between.Sign() == 0 {
		return low
	}
	rise, _ := b.at(uint64(rank) + 1).Sub(low)
	rise, _ = rise.Mul(between)
	result, _ := low.Add(rise.Reduced())
	return result
}

// at is the value that so many others come before.
func (b *bag) at(rank uint64) scalar.Number {
	if b.pivot == nil {
		b.pivot, _ = b.members.Min()
	}
	if from := b.pivot; rank < b.below {
		b.members.Descend(from, func(m *member) bool {
			if memberLess(m, from) {
				b.pivot, b.below = m, b.below-m.count
			}
			return rank < b.below
		})
		return b.pivot.number
	}
	b.members.Ascend(b.pivot, func(m *member) bool {
		b.pivot = m
		further := rank >= b.below+m.count
		if further {
			b.below += m.count
		}
		return further
	})
	return b.pivot.number
}

func (b *bag) growth(v *value) int {
	if b.find(v) != nil {
		return 0
	}
	return valueBytes + int(v.extra)
}

func (b *bag) size() int { return b.bytes }

func (b *bag) weight() int {
	return shortDigits + int(min(b.count, uint64(b.shown)))*(shortDigits+int(b.longest))
}
