package wcl

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const totalsSyntax = "[TO STATESTORE name] " +
	"[WINDOW (duration [SLIDE duration] | n MONTH | n YEAR) | SESSION duration] " +
	"[EVENT | INGEST] [MAX_LATE duration] [WATERMARK duration [GRACE duration] [IDLE duration]] [EXPIRE duration] " +
	"[LIMIT KEYS | BYTES n] ([BY name = field, ...] COMPUTE name = (COUNT | " +
	"(SUM | AVG | MIN | MAX | FIRST | LAST | DISTINCT | PERCENTILE p | TOP n) field), ... | " +
	"[BY field] (COUNT | (SUM | AVG | MIN | MAX) field)) [EMIT TO FEED name]"

var aggregations = map[string]api.AggregationKind{
	"COUNT": api.Count, "SUM": api.Sum, "AVG": api.Average, "MIN": api.Min, "MAX": api.Max,
	"FIRST": api.First, "LAST": api.Last, "DISTINCT": api.Distinct, "PERCENTILE": api.Percentile, "TOP": api.Top,
}

func (d *pipeDraft) totalsClauses() []clause {
	return []clause{
		{"WINDOW", d.window},
		{"SESSION", func() { d.windowing.Session = d.duration() }},
		{"BY", d.groups},
		{"COMPUTE", func() { d.compute().Aggregates = list(d.parser, d.aggregate) }},
		{"EMIT", func() {
			d.expect("TO", "FEED")
			d.EmitFeed = d.name(feed)
		}},
	}
}

// afterNext is the token that follows the present one.
func (p *parser) afterNext() token {
	ahead := p.lexer
	return ahead.next()
}

var monthsIn = map[string]int{"MONTH": 1, "MONTHS": 1, "YEAR": 12, "YEARS": 12}

func (d *pipeDraft) window() {
	unit := strings.ToUpper(d.afterNext().text)
	if monthsIn[unit] == 0 {
		d.windowing.Width = d.duration()
		return
	}
	d.windowing.Months = int(min(d.positive(), math.MaxInt16)) * monthsIn[unit]
	d.expect(unit)
}

func (d *pipeDraft) compute() *api.Compute {
	d.Operation.Compute = cmp.Or(d.Operation.Compute, &api.Compute{})
	return d.Operation.Compute
}

func (d *pipeDraft) groups() {
	if next := d.afterNext(); next.kind != mark || next.text != "=" {
		d.group = new(d.field())
		return
	}
	d.compute().By = list(d.parser, func() api.Grouping { return api.Grouping{Name: d.columnName(), Field: d.field()} })
}

func (d *pipeDraft) columnName() string {
	name := d.word("the name of a column")
	d.expect("=")
	return name
}

func (d *pipeDraft) aggregate() api.Aggregate {
	a := api.Aggregate{Name: d.columnName()}
	keyword := d.choose("COUNT", "SUM", "AVG", "MIN", "MAX", "FIRST", "LAST", "DISTINCT", "PERCENTILE", "TOP")
	a.Kind = aggregations[keyword]
	switch a.Kind {
	case api.Count:
		return a
	case api.Percentile:
		a.Percent = value(d.parser, expectation{text: "a percentage, such as 99.9"}, parsePercent)
	case api.Top:
		a.N = int(min(d.positive(), math.MaxInt32))
	default:
	}
	a.Field = new(d.field())
	return a
}

func parsePercent(text string) (float64, error) {
	percent, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(percent) || percent < 0 || percent > 100 {
		return 0, strconv.ErrRange
	}
	return percent, err
}

// totals reports whether any clause so far belongs to totals.
func (d *pipeDraft) totals() bool {
	return d.windowing != api.Windowing{} || d.Operation.Compute != nil || d.group != nil ||
		d.OutputStore != "" || d.EmitFeed != ""
}

func (d *pipeDraft) finishTotals() {
	op := &d.Operation
	op.Kind, op.Windowing, op.Key = api.OperationWindow, &d.windowing, cmp.Or(d.lookup, d.group)
	unnamed := d.windowing.Aggregation.Kind != ""
	switch {
	case d.err != nil:
	case !unnamed && (op.Compute == nil || op.Compute.Aggregates == nil):
		d.fail()
	case op.Compute != nil && (unnamed || d.group != nil):
		d.err = syntaxError(d.token, "some groups or totals have names, and some have none").
			WithRemedy("name all, as in BY city = JSON city COMPUTE orders = COUNT")
	case d.OutputFeed != "":
		d.err = syntaxError(d.token, "totals are kept in a StateStore").WithRemedy("write their Feed as EMIT TO FEED")
	}
}

// unnamedAggregate takes the one aggregate of a window without COMPUTE, and reports whether it was there.
func (p *parser) unnamedAggregate(a *api.Aggregation) bool {
	a.Kind = aggregations[p.option("COUNT", "SUM", "AVG", "MIN", "MAX")]
	if a.Kind != "" && a.Kind != api.Count {
		a.Value = new(p.field())
	}
	return a.Kind != ""
}

// windowOption takes one that has not been given yet, and reports whether there was one.
func (p *parser) windowOption(w *api.Windowing) bool {
	for _, option := range []struct {
		keyword string
		value   **time.Duration
	}{
		{"SLIDE", &w.Slide},
		{"MAX_LATE", &w.MaxLate},
		{"WATERMARK", &w.Watermark},
		{"GRACE", &w.Grace},
		{"IDLE", &w.Idle},
		{"EXPIRE", &w.Expire},
	} {
		if *option.value == nil && p.accept(option.keyword) {
			*option.value = new(p.duration())
			return true
		}
	}
	if w.Time == "" {
		w.Time = api.WindowTime(strings.ToLower(p.option("EVENT", "INGEST")))
		if w.Time != "" {
			return true
		}
	}
	if !p.accept("LIMIT") {
		return w.Aggregation.Kind == "" && p.unnamedAggregate(&w.Aggregation)
	}
	limit, amount := &w.ByteLimit, p.size
	if p.choose("KEYS", "BYTES") == "KEYS" {
		limit, amount = &w.KeyLimit, p.positive
	}
	*limit = new(int64(min(amount(), math.MaxInt64)))
	return true
}
