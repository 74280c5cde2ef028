package api

import (
	"cmp"
	"slices"
	"strings"
)

// The limits of a Compute.
const (
	MaxGroupings  = MaxTupleValues - 1
	MaxAggregates = 64
	MaxTop        = 1000
	// maxValuesPerRecord bounds the values of a row times the windows that one record falls in.
	maxValuesPerRecord = 8000
)

// The columns that the table of a Compute has if there are windows.
const (
	WindowStart = "window_start"
	WindowEnd   = "window_end"
)

// Compute is a table of totals, with a column for each group and each aggregate.
type Compute struct {
	By         []Grouping  `json:"by,omitempty"`
	Aggregates []Aggregate `json:"aggregates"`
}

// Grouping is a column that totals are grouped by.
type Grouping struct {
	Name  string `json:"name"`
	Field Field  `json:"field"`
}

// AlwaysText reports whether each of its values is text or null. A table has a key or metadata as text.
func (g Grouping) AlwaysText() bool {
	return g.Field.Type == AsText || g.Field.Type == "" && g.Field.Kind != FieldProjection
}

// Aggregate is a column that is computed. It has a Field unless it is a Count.
type Aggregate struct {
	Name  string          `json:"name"`
	Kind  AggregationKind `json:"aggregation"`
	Field *Field          `json:"field,omitempty"`
	// Percent is that of a Percentile, and N is how many a Top keeps.
	Percent float64 `json:"percent,omitempty"`
	N       int     `json:"n,omitempty"`
}

// Table is the columns in which an Operation that has a Compute and its defaults keeps its totals.
func (o Operation) Table() RowSchema {
	var table RowSchema
	for _, by := range o.Compute.By {
		column := Column{Name: by.Name, Type: ColumnAny}
		if by.AlwaysText() {
			column.Type = ColumnString
		} else if by.Field.Type == AsTimestamp {
			column.Type = ColumnTimestamp
		}
		table.Columns = append(table.Columns, column)
		table.PrimaryKey = append(table.PrimaryKey, by.Name)
	}
	if o.Windowed() {
		table.Columns = append(table.Columns,
			Column{Name: WindowStart, Type: ColumnTimestamp}, Column{Name: WindowEnd, Type: ColumnTimestamp})
		table.PrimaryKey = append(table.PrimaryKey, WindowStart)
	}
	for _, a := range o.Compute.Aggregates {
		table.Columns = append(table.Columns, Column{Name: a.Name, Type: a.columnType()})
	}
	table.NullableKey = len(table.PrimaryKey) > 0
	return table
}

func (a Aggregate) columnType() ColumnType {
	switch {
	case a.Kind == Count || a.Kind == Distinct:
		return ColumnInteger
	case a.numeric():
		return ColumnDecimal
	case a.Kind != Top && a.Field.Type == AsTimestamp:
		return ColumnTimestamp
	}
	return ColumnAny
}

func (a Aggregate) numeric() bool { return a.Kind == Sum || a.Kind == Average || a.Kind == Percentile }

func (o Operation) checkCompute() error {
	c := o.Compute
	switch {
	case o.Aggregation != Aggregation{} || o.Key != nil && !o.Enriches():
		return Disallow("some groups or totals have names, and some have none").
			WithRemedy("give them all in compute, and no key or aggregation")
	case len(c.Aggregates) == 0 || len(c.Aggregates) > MaxAggregates:
		return Disallow("there are %d aggregates", len(c.Aggregates)).WithRemedy("give from 1 to %d", MaxAggregates)
	case len(c.By) > MaxGroupings:
		return Disallow("BY has %d fields", len(c.By)).WithRemedy("keep to %d", MaxGroupings)
	}
	for _, by := range c.By {
		if err := by.Field.Check(MaxPipePathBytes); err != nil {
			return err
		}
	}
	values := 0
	for _, a := range c.Aggregates {
		if err := a.check(); err != nil {
			return AsError(err).WithContext("%.64s", a.Name)
		}
		values += max(a.N, 1)
	}
	if values*o.Overlap() > maxValuesPerRecord {
		return Disallow("one record would change %d values in each of %d windows", values, o.Overlap()).
			WithRemedy("keep to %d in all, with fewer aggregates, a shorter TOP or a longer SLIDE", maxValuesPerRecord)
	}
	return checkComputedNames(o.Table().Columns)
}

func checkComputedNames(columns []Column) error {
	for i, column := range columns {
		if err := CheckColumnName(column.Name); err != nil {
			return err
		}
		if slices.ContainsFunc(columns[:i], func(other Column) bool { return other.Name == column.Name }) {
			return Disallow("the table would have two columns named %s", column.Name).
				WithRemedy("give each its own name")
		}
	}
	return nil
}

func (a Aggregate) check() error {
	kinds := []AggregationKind{Count, Sum, Average, Min, Max, First, Last, Distinct, Percentile, Top}
	field := *cmp.Or(a.Field, new(KeyField()))
	switch {
	case !slices.Contains(kinds, a.Kind):
		return Disallow("%.32q is not an aggregation", a.Kind).
			WithRemedy("use count, sum, average, min, max, first, last, distinct, percentile or top")
	case (a.Kind == Count) != (a.Field == nil):
		return Disallow("COUNT has no field, and each other aggregate has one").WithRemedy("add it, or leave it out")
	case a.Kind != Percentile && a.Percent != 0 || a.Kind != Top && a.N != 0:
		return Disallow("only a percentile has a percent, and only a top has an n").WithRemedy("leave it out")
	case a.Percent > 0 && a.Percent < 1:
		return Disallow("PERCENTILE %v could be a percentage or a fraction", a.Percent).
			WithRemedy("write a percentage from 1 to 100, such as PERCENTILE %.6g", a.Percent*100)
	case !(a.Percent >= 0 && a.Percent <= 100):
		return Disallow("there is no PERCENTILE %v", a.Percent).WithRemedy("write a percentage from 1 to 100")
	case a.Kind == Top && (a.N < 1 || a.N > MaxTop):
		return Disallow("there is no TOP %d", a.N).WithRemedy("keep from 1 to %d values", MaxTop)
	case a.numeric() && field.Type == AsTimestamp:
		return Disallow("%s takes numbers, not timestamps", a.Kind).WithRemedy("leave AS out")
	}
	return field.Check(MaxPipePathBytes)
}

// checkReversible refuses totals from which a row that has changed could not be taken back out.
func (o Operation) checkReversible() error {
	const viaFeed = ", or compute from a Feed"
	edge := slices.IndexFunc(o.Compute.Aggregates, func(a Aggregate) bool { return a.Kind == First || a.Kind == Last })
	switch {
	case edge >= 0:
		return Disallow("%s cannot be taken back when a row changes, since rows have no order",
			strings.ToUpper(string(o.Compute.Aggregates[edge].Kind))).WithRemedy("use MIN or MAX" + viaFeed)
	case o.Session != 0:
		return Disallow("a SESSION cannot be taken back when a row changes").WithRemedy("use WINDOW" + viaFeed)
	case o.Windowed() && o.TimeField == nil:
		return Disallow("a row has no time of its own by which to find its window").
			WithRemedy("name its column, as in TIME JSON created")
	case cmp.Or(o.MaxLate, o.Watermark, o.Expire) != nil:
		return Disallow("a row may change at any time, so its window can neither close nor expire").
			WithRemedy("leave WATERMARK, MAX_LATE and EXPIRE out" + viaFeed)
	case o.KeyLimit != nil:
		return Disallow("the totals of a StateStore cover all its rows").WithRemedy("leave LIMIT KEYS out")
	}
	return nil
}
