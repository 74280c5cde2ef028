package totals

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// aggregate is one that has a field. COUNT needs none, since every row counts its records.
type aggregate struct {
	kind  api.AggregationKind
	field api.Field
	// numeric says that its values are numbers, or text that spells them.
	numeric bool
	// shown is how many values it gives at most, and valueLimit how long each may be.
	shown, valueLimit int
	// counted says that it matters how often a value has come.
	counted bool
	// fraction is a PERCENTILE's, from 0 to 1.
	fraction scalar.Number
}

// accumulator is an aggregate's state in one row. It is given no nulls.
type accumulator interface {
	// add returns how many bytes more the Step will hold for it.
	add(v *value, from *origin) (written int)
	// merge takes all of another of the same aggregate.
	merge(other accumulator)
	appendJSON(to []byte) []byte

	// size is the bytes that it holds beyond those of an empty one, and growth what add would put on that.
	size() int
	growth(v *value) int
	// weight is about how long it is when it is written out.
	weight() int

	encode(e wire.Encoder) wire.Encoder
	decode(d *wire.Decoder) error
}

// reversible is an accumulator that can take a value back.
type reversible interface {
	remove(v *value) (written int)
}

func (t *Totals) newAccumulators() []accumulator {
	accumulators := make([]accumulator, len(t.aggregates))
	for i := range t.aggregates {
		switch a := &t.aggregates[i]; {
		case a.kind == api.Sum || a.kind == api.Average:
			accumulators[i] = &sum{averages: a.kind == api.Average}
		case a.kind == api.First || a.kind == api.Last:
			accumulators[i] = &edge{last: a.kind == api.Last}
		case a.kind == api.Distinct || a.kind == api.Percentile || t.view:
			accumulators[i] = newBag(a)
		default:
			accumulators[i] = &extremes{aggregate: a}
		}
	}
	return accumulators
}

// sum is SUM or AVG. maxDigits keeps its arithmetic from failing.
type sum struct {
	total scalar.Number
	count uint64
	// extra is the most of any value.
	extra    int32
	averages bool
}

func (s *sum) add(v *value, _ *origin) int {
	grown := s.growth(v)
	s.total, _ = s.total.Add(v.number)
	s.count++
	s.extra = max(s.extra, v.extra)
	return stepCopies * grown
}

func (s *sum) remove(v *value) int {
	s.total, _ = s.total.Sub(v.number)
	if s.count--; s.count == 0 {
		*s = sum{averages: s.averages}
	}
	return 0
}

func (s *sum) merge(other accumulator) {
	o := other.(*sum)
	s.total, _ = s.total.Add(o.total)
	s.count += o.count
	s.extra = max(s.extra, o.extra)
}

func (s *sum) appendJSON(to []byte) []byte {
	switch {
	case s.count == 0:
		return append(to, "null"...)
	case !s.averages:
		return s.total.Append(to)
	}
	average, _ := s.total.Quo(scalar.Int(int64(s.count)))
	return average.Append(to)
}

func (s *sum) size() int           { return int(s.extra) }
func (s *sum) growth(v *value) int { return int(max(v.extra-s.extra, 0)) }
func (s *sum) weight() int         { return shortDigits + 2*int(s.extra) }

// extremes is MIN, MAX or TOP: the least value, or the greatest few.
type extremes struct {
	*aggregate
	// values has the most extreme first.
	values []value
	bytes  int
}

// place is where a value would go, after any that it equals.
func (x *extremes) place(v *value) int {
	sign := 1
	if x.kind == api.Min {
		sign = -1
	}
	i := len(x.values)
	for i > 0 && sign*v.compare(&x.values[i-1]) > 0 {
		i--
	}
	return i
}

func (x *extremes) holdsNumbers() bool { return len(x.values) > 0 && x.values[0].kind == number }

// add keeps only numbers once there has been one, so that "n/a" is never the greatest of them.
func (x *extremes) add(v *value, _ *origin) int {
	switch {
	case len(x.values) == 0 || x.holdsNumbers() == (v.kind == number):
		return x.insert(v)
	case x.holdsNumbers():
		return x.insertSpelled(v)
	}
	others := x.values
	x.values, x.bytes = nil, 0
	written := x.insert(v)
	for i := range others {
		written += x.insertSpelled(&others[i])
	}
	return written
}

// insertSpelled takes the number that a value spells, if it spells one.
func (x *extremes) insertSpelled(v *value) int {
	n, err := scalar.NumberOf(api.TextValue(v.text))
	if err != nil {
		return 0
	}
	spelled, err := x.bounded(n)
	if err != nil {
		return 0
	}
	return x.insert(&spelled)
}

func (x *extremes) insert(v *value) int {
	i := x.place(v)
	if i == x.shown {
		return 0
	}
	grown := x.growth(v)
	x.bytes += grown
	x.values = slices.Insert(x.values[:min(len(x.values), x.shown-1)], i, v.kept())
	return stepCopies * max(grown, 0)
}

func (x *extremes) merge(other accumulator) {
	o := other.(*extremes)
	for i := range o.values {
		x.add(&o.values[i], nil)
	}
}

func (x *extremes) appendJSON(to []byte) []byte { return x.appendShown(to, x.values) }

// appendShown writes TOP's values as an array, and the one of MIN or MAX by itself.
func (a *aggregate) appendShown(to []byte, values []value) []byte {
	switch {
	case len(values) == 0:
		return append(to, "null"...)
	case a.kind != api.Top:
		return values[0].appendJSON(to)
	}
	to = append(to, '[')
	for i := range values {
		to = append(values[i].appendJSON(to), ',')
	}
	to[len(to)-1] = ']'
	return to
}

func (x *extremes) growth(v *value) int {
	switch n := len(x.values); {
	case n == 0:
		return int(v.extra)
	case n < x.shown:
		return valueBytes + int(v.extra)
	case v.extra == x.values[n-1].extra || x.place(v) == n:
		return 0
	default:
		return int(v.extra - x.values[n-1].extra)
	}
}

func (x *extremes) size() int   { return x.bytes }
func (x *extremes) weight() int { return shortDigits + x.bytes }

// origin orders values for FIRST and LAST: by event time, and then as they were written.
type origin struct {
	at, stamp int64
	// producer and offset are set for a Producer's record. They give its order even where ranges have lost it.
	producer uuid.UUID
	offset   uint64
}

func originOf(a *Arrival) origin {
	from := origin{stamp: int64(a.Stamp)}
	if a.Streamed {
		from.producer = a.Producer
		_, from.offset = a.offsets()
	}
	return from
}

func (o *origin) compare(p *origin) int {
	switch {
	case o.producer != p.producer || o.producer == uuid.Nil:
		return cmp.Or(cmp.Compare(o.at, p.at), cmp.Compare(o.stamp, p.stamp))
	case o.at == o.stamp && p.at == p.stamp: // their only times are those that their ranges gave them
		return cmp.Compare(o.offset, p.offset)
	}
	return cmp.Or(cmp.Compare(o.at, p.at), cmp.Compare(o.offset, p.offset))
}

// edge is FIRST or LAST.
type edge struct {
	value value
	from  origin
	last  bool
}

func (e *edge) add(v *value, from *origin) int {
	if e.value.kind != null && e.last == (from.compare(&e.from) < 0) {
		return 0
	}
	grown := e.growth(v)
	e.value, e.from = v.kept(), *from
	return stepCopies * grown
}

func (e *edge) merge(other accumulator) {
	if o := other.(*edge); o.value.kind != null {
		e.add(&o.value, &o.from)
	}
}

func (e *edge) appendJSON(to []byte) []byte { return e.value.appendJSON(to) }
func (e *edge) size() int                   { return int(e.value.extra) }
func (e *edge) growth(v *value) int         { return int(max(v.extra-e.value.extra, 0)) }
func (e *edge) weight() int                 { return valueBytes + e.size() }
