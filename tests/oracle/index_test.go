package oracle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

type index struct {
	name, definition string
	fields           []field
}

func (tr trial) defineIndex(n int) index {
	x := index{name: fmt.Sprint("@.index", n)}
	for len(x.fields) <= n%3 {
		if f := pick(tr.dice, fields...); !slices.Contains(x.fields, f) {
			x.fields = append(x.fields, f)
		}
	}
	listed := repeat(len(x.fields), func(i int) string { return x.fields[i].wcl() })
	x.definition = fmt.Sprintf("CREATE INDEX %s ON @.events FIELDS %s", x.name, strings.Join(listed, ", "))
	tr.wcl(x.definition)
	return x
}

// sample is a field of one of the events, as a query gives it to each side.
type sample struct {
	value api.Value
	// sql is a subquery, and sortable one for comparing by order.
	sql, sortable string
}

// sampleOf reports false if the record does not fit the field.
func (d dice) sampleOf(f field, events []record, i int) (sample, bool) {
	of := func(value string) string { return fmt.Sprintf("(SELECT %s FROM events e WHERE n = %d)", value, i+1) }
	s := sample{sql: of(f.sql("e")), sortable: of(f.sortable("e"))}
	found := gjson.Result{Type: gjson.String, Str: events[i].key}
	if f.path != "" {
		found = gjson.Get(events[i].members, f.steps("."))
	}
	word := found.Raw
	if found.Type == gjson.String {
		word = found.Str
	}
	switch {
	case found.Type == gjson.Null || f.kind == number && word == "":
	case f.kind != mixed && d.oneIn(2):
		s.value = api.UntypedValue(word)
	case found.Type == gjson.String || f.kind == text:
		s.value = api.TextValue(word)
	case found.Type == gjson.Number:
		s.value = api.DecimalValue(word)
	default:
		s.value = api.BoolValue(found.Bool())
	}
	return s, word != junk
}

// bound is a sample that is not null.
func (d dice) bound(f field, events []record) sample {
	for {
		if s, fits := d.sampleOf(f, events, d.IntN(len(events))); fits && s.value.Kind != api.ValueNull {
			return s
		}
	}
}

// selection is some of an Index's rows.
type selection struct {
	kind       string
	predicate  client.Predicate
	conditions []string
}

// selection has some leading values of one record, and perhaps a condition on the next field.
func (tr trial) selection(x index, events []record) selection {
	s := selection{kind: "Index prefix", conditions: []string{fit(x.fields...)}}
	var leading []api.Value
	from := tr.IntN(len(events))
	for _, f := range x.fields[:pick(tr.dice, 0, len(x.fields)-1, tr.IntN(len(x.fields)+1))] {
		equal, fits := tr.sampleOf(f, events, from)
		if !fits {
			break
		}
		leading = append(leading, equal.value)
		s.conditions = append(s.conditions, f.sql("r")+" IS NOT DISTINCT FROM "+equal.sql)
	}
	if len(leading) == len(x.fields) {
		s.kind, s.predicate = "Index equality", client.Equal(leading...)
		return s
	}
	s.predicate = client.Prefix(leading...)
	switch next := x.fields[len(leading)]; {
	case tr.oneIn(8):
	case next.kind == text && tr.oneIn(4):
		start := pick(tr.dice, "O", "Oslo", "Tromsø", "4", "k1", "t")
		s.predicate = s.predicate.StartingWith(start)
		s.conditions = append(s.conditions, fmt.Sprintf("starts_with(%s, '%s')", next.sql("r"), start))
	default:
		tr.narrowToRange(&s, next, events)
	}
	return s
}

func (tr trial) narrowToRange(s *selection, f field, events []record) {
	s.kind = "Index range"
	end := func(operator string, at sample) api.Bound {
		bound := api.Bound{Value: at.value, Exclusive: tr.oneIn(2)}
		if !bound.Exclusive {
			operator += "="
		}
		s.conditions = append(s.conditions, f.sortable("r")+" "+operator+" "+at.sortable)
		return bound
	}
	lower, upper := tr.bound(f, events), tr.bound(f, events)
	if tr.oneIn(2) {
		if tr.ask(fmt.Sprintf("SELECT (%s > %s)::text", lower.sortable, upper.sortable))[0] == "true" {
			lower, upper = upper, lower
		}
		s.predicate = s.predicate.Within(end(">", lower), end("<", upper))
		return
	}
	if tr.oneIn(2) {
		s.predicate = s.predicate.From(end(">", lower))
	} else {
		s.predicate = s.predicate.To(end("<", lower))
	}
	if f.kind == mixed { // a range with one end keeps to that end's type
		s.conditions = append(s.conditions, fmt.Sprintf("jsonb_typeof(%s) = jsonb_typeof(%s)", f.sql("r"), lower.sql))
	}
}

func (tr trial) compareQuery(x index, events []record) {
	s := tr.selection(x, events)
	c := comparison{kind: s.kind, ours: fmt.Sprintf("%s\n%+v", x.definition, s.predicate)}
	rows := client.NewIndex(tr.riverbed, tr.name(x.name), codec.String(), codec.String()).Strict(2 * time.Second)
	if tr.oneIn(3) {
		where := language{dice: tr.dice}.condition(tr.IntN(3))
		rows, s.conditions = rows.Where(where.cel), append(s.conditions, where.sql)
		c.kind, c.ours = c.kind+", WHERE", c.ours+" WHERE "+where.cel
	}
	direction := " NULLS FIRST"
	if tr.oneIn(3) {
		rows, direction, c.ours = rows.Reverse(), " DESC NULLS LAST", c.ours+" REVERSE"
	}
	if tr.oneIn(4) {
		rows = rows.InPagesOf(pick[int64](tr.dice, 5, 16))
	}
	from := " FROM latest r WHERE " + strings.Join(s.conditions, " AND ")

	if tr.oneIn(5) {
		c.kind, c.sql = "Index count", "SELECT count(*)::text"+from+" HAVING count(*) > 0"
		var count int64
		if count, c.err = rows.Count(tr.t.Context(), s.predicate); count > 0 {
			c.got = []string{fmt.Sprint(count)}
		}
	} else {
		order := repeat(len(x.fields), func(i int) string { return x.fields[i].sortable("r") + direction + ", " })
		c.sql = "SELECT key || ' ' || doc::text" + from + " ORDER BY " + strings.Join(order, "") + "key" + direction
		c.got, c.err = gather(rows.Query(tr.t.Context(), s.predicate), func(row client.Row[string, string]) string {
			return row.Key + " " + row.Value
		})
	}
	c.want = tr.ask(c.sql)
	tr.judge(c)
}
