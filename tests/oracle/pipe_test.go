package oracle

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// pipe is a definition, made a clause at a time, beside the SQL that means the same.
type pipe struct {
	language
	name, kind string
	clauses    []string
	// steps are the parts of a WITH. Each has a record's key, doc, number n and time t, and the last has the answer.
	steps []string
	// fields are those that later clauses may use.
	fields []field
	// output is its Feed, unless it keeps totals.
	output string
	// timeOf is the SQL for the time of a relation's record. It is nil without TIME.
	timeOf func(relation string) string
	// hasZone says that it has a ZONE, and leftJoin that it forwards misses.
	hasZone, leftJoin bool
	// ordered says that n gives the order in which records come, which FIRST and LAST need.
	ordered bool
	// from is the FROM of the step that is being made, and where its condition.
	from, where string
}

// pipeKinds are taken in turn. The rest of each definition is left to chance.
var pipeKinds = []struct {
	name  string
	build func(*pipe)
}{
	{"Pipe running totals", func(p *pipe) { p.fromFeed().reshape().compute(p.forEver) }},
	{"Pipe windows", func(p *pipe) { p.fromFeed().reshape().compute(p.tumbling) }},
	{"Pipe months", func(p *pipe) { p.fromFeed().reshape().compute(p.months) }},
	{"Pipe slides", func(p *pipe) { p.fromFeed().reshape().compute(p.sliding) }},
	{"Pipe sessions", func(p *pipe) { p.fromFeed().reshape().compute(p.sessions) }},
	{"Pipe view", func(p *pipe) { p.fromStore().reshape().compute(p.forEver) }},
	{"Pipe view with windows", func(p *pipe) {
		p.fromStore().timed().reshape().compute(pick(p.dice, p.tumbling, p.months, p.sliding))
	}},
	{"Pipe expressions", func(p *pipe) { p.fromFeed().forward() }},
	{"Pipe DEDUPLICATE", func(p *pipe) { p.fromFeed().deduplicate().forward() }},
	{"Pipe DEDUPLICATE, totals", func(p *pipe) { p.fromFeed().deduplicate().reshape().compute(p.anyWindows()) }},
	{"Pipe JOIN", func(p *pipe) { p.fromFeed().join(false).forward() }},
	{"Pipe JOIN, MISS FORWARD", func(p *pipe) { p.fromFeed().join(true).forward() }},
	{"Pipe JOIN, totals", func(p *pipe) { p.fromFeed().join(p.oneIn(3)).reshape().compute(p.anyWindows()) }},
}

func (tr trial) definePipe(n int) *pipe {
	kind := pipeKinds[n%len(pipeKinds)]
	p := &pipe{language: language{dice: tr.dice}, name: fmt.Sprint("@.pipe", n), kind: kind.name, fields: fields}
	kind.build(p)
	if p.output != "" {
		tr.wcl("CREATE FEED " + p.output)
	}
	if p.leftJoin { // no record is to be missed while its partner has yet to be written
		tr.wcl("CREATE " + p.definition("GRACE 1h IDLE 1h"))
	} else {
		tr.wcl("CREATE " + p.definition(""))
	}
	return p
}

// endWaits has a left join give up on the records that have no partner.
func (tr trial) endWaits(p *pipe) {
	if p.leftJoin {
		tr.wcl("CREATE OR REPLACE " + p.definition("GRACE 100ms IDLE 100ms"))
	}
}

const forwardMisses = "MISS FORWARD"

// definition takes the clauses that say how long a left join waits.
func (p *pipe) definition(patience string) string {
	clauses := strings.Join(p.clauses, " ")
	return "PIPE " + p.name + " " + strings.Replace(clauses, forwardMisses, forwardMisses+" "+patience, 1)
}

func (p *pipe) clause(format string, arguments ...any) {
	p.clauses = append(p.clauses, fmt.Sprintf(format, arguments...))
}

// step ends the step that is being made, and begins one that reads it as r.
func (p *pipe) step(columns, rest string) {
	name := fmt.Sprint("step", len(p.steps))
	p.steps = append(p.steps,
		fmt.Sprintf("%s AS MATERIALIZED (SELECT %s FROM %s WHERE %s %s)", name, columns, p.from, p.where, rest))
	p.from, p.where = name+" r", "true"
}

func (p *pipe) query() string {
	query := "WITH " + strings.Join(p.steps, ",\n") + "\nSELECT answer::text FROM " + p.from
	if p.output != "" { // tombstones pass through every clause
		query += " UNION ALL SELECT json_build_object('deleted', key)::text FROM events WHERE doc IS NULL"
	}
	return query
}

func (p *pipe) fromStore() *pipe {
	p.clause("FROM STATESTORE @.latest")
	p.from, p.where = "(SELECT *, NULL::timestamptz t FROM latest) r", "true"
	return p
}

func (p *pipe) fromFeed() *pipe {
	p.clause("FROM FEED @.events")
	p.from, p.where, p.ordered = "events r", "true", true
	return p.timed()
}

// timed leaves out the records that have no time, which the Pipe rejects.
func (p *pipe) timed() *pipe {
	if p.oneIn(3) {
		p.clause("TIME JSON local")
		p.inZone()
		p.timeOf = func(relation string) string {
			return fmt.Sprintf("(as_wall_clock(%s.doc -> 'local') AT TIME ZONE '%s')", relation, p.zone)
		}
	} else {
		p.clause("TIME JSON at")
		p.timeOf = at.sql
	}
	p.where += " AND " + p.timeOf("r") + " IS NOT NULL"
	p.step("key, doc, n, "+p.timeOf("r")+" t", "")
	return p
}

func (p *pipe) inZone() {
	if !p.hasZone {
		p.hasZone = true
		p.clause("ZONE '%s'", p.zone)
	}
}

// span is a duration as WCL spells it, which PostgreSQL also takes for an interval.
func (p *pipe) span() string { return pick(p.dice, "15m", "30m", "1h", "5h", "24h", "240h") }

func (p *pipe) deduplicate() *pipe {
	by, within := pick(p.dice, p.fields...), p.span()
	p.clause("DEDUPLICATE BY %s WITHIN %s", by.wcl(), within)
	p.where += fmt.Sprintf(` AND %s AND (%s IS NULL OR n IN (
		SELECT first_arrivals(array_agg(n ORDER BY n), array_agg(t ORDER BY n), '%s') FROM %s GROUP BY %[2]s))`,
		fit(by), by.sql("r"), within, p.from)
	p.step("*", "")
	// A record that a later clause rejected would not have passed.
	p.fields = slices.DeleteFunc(slices.Clone(p.fields), func(f field) bool { return f.hasJunk })
	return p
}

func (p *pipe) join(left bool) *pipe {
	ours := pick(p.dice, p.fields...)
	theirs, within := ours, p.span()
	if ours == qty || ours == price {
		theirs = pick(p.dice, qty, zone, price)
	}
	p.clause("JOIN FEED @.others ON %s = %s WITHIN %s", ours.wcl(), theirs.wcl(), within)
	how := "JOIN"
	if p.leftJoin = left; left {
		how = "LEFT JOIN"
		p.clause(forwardMisses)
	}
	p.from += fmt.Sprintf(" %s others g ON %s = %s AND %s - t BETWEEN '-%s' AND '%[5]s'",
		how, ours.sql("r"), theirs.sql("g"), p.timeOf("g"), within)
	p.where += " AND " + fit(ours)
	p.numbers = []expression{{"row.amount", amount.sql("g")}, {"row.n", "g.n::numeric"}}
	p.ordered = false
	return p
}

func (p *pipe) filter() {
	if p.oneIn(2) {
		where := p.condition(p.IntN(3))
		p.clause("WHERE '%s'", where.cel)
		p.where += " AND " + where.sql
	}
}

// reshape perhaps filters the records, makes one of each of their items, and computes their amounts.
func (p *pipe) reshape() *pipe {
	p.filter()
	place := "0"
	if p.oneIn(5) {
		p.clause("EACH 'payload.items'")
		p.from += ", elements(r.doc -> 'items') WITH ORDINALITY item(doc, place)"
		p.numbers, place = append(p.numbers, expression{"item.qty", qty.sql("item")}), "item.place"
	}
	doc := "r.doc"
	if len(p.numbers) > 0 || p.oneIn(3) {
		members := map[string]expression{"amount": p.number(p.IntN(3))}
		for _, name := range []string{"qty", "id", "price", "city", "tag", "paid", "at", "place", "items"} {
			members[name] = expression{"payload." + name, "r.doc -> '" + name + "'"}
		}
		doc = p.selecting(members)
	}
	p.step(fmt.Sprintf("r.key, %s doc, ARRAY[r.n, %s] n, t", doc, place), "")
	return p
}

// selecting adds a SELECT of an object, and gives the SQL for it.
func (p *pipe) selecting(members map[string]expression) string {
	var cel, sql []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		cel = append(cel, fmt.Sprintf("%q: %s", name, members[name].cel))
		sql = append(sql, fmt.Sprintf("'%s', %s", name, members[name].sql))
	}
	p.clause("SELECT '{%s}'", strings.Join(cel, ", "))
	return "json_build_object(" + strings.Join(sql, ", ") + ")"
}

func (p *pipe) forward() {
	p.filter()
	members := map[string]expression{
		"key": {"key", "r.key"}, "n": {"payload.n", "r.n"}, "x": p.number(1), "y": p.number(3), "is": p.condition(2),
	}
	for _, ofRow := range p.numbers {
		members[ofRow.cel] = ofRow
	}
	p.step(p.selecting(members)+" answer", "")
	p.output = p.name + "_out"
	p.clause("TO FEED %s", p.output)
}

// await waits until a Pipe has taken all that is written, and meets a condition.
func (tr trial) await(p *pipe, holds func(api.PipeCounts) bool) (now api.Pipe) {
	tr.t.Helper()
	tr.eventually(func() (err error) {
		now, err = tr.riverbed.Pipe(tr.name(p.name)).Describe(tr.t.Context())
		level := now.State == api.PipeRunning && now.Lag != nil && *now.Lag == 0 && now.Counts != nil
		if err == nil && (!level || !holds(*now.Counts)) {
			err = fmt.Errorf("%s stands at %+v, %+v", p.definition(""), now.PipeProgress, now.Counts)
		}
		return err
	})
	return now
}

func (tr trial) catchUp(pipes []*pipe) {
	latest := client.NewStore(tr.riverbed, tr.name("@.latest"), codec.String(), codec.String()).Strict(time.Second)
	tr.eventually(func() error { _, err := latest.Count(tr.t.Context(), api.Iterate{}); return err })
	for _, p := range pipes {
		tr.await(p, func(api.PipeCounts) bool { return true })
	}
}

// comparePipe also drops it, and its Feeds.
func (tr trial) comparePipe(p *pipe) {
	last := tr.await(p, func(n api.PipeCounts) bool { return !p.leftJoin || n.Waiting == 0 })
	n := *last.Counts
	require.Equal(tr.t, n.Consumed, n.Used+n.Filtered+n.Missed+n.Rejected, "%s: %+v", p.definition(""), n)

	c := comparison{kind: p.kind, ours: fmt.Sprintf("%s\n%+v", p.definition(""), n), sql: p.query()}
	if p.output == "" {
		totals := tr.riverbed.Pipe(tr.name(p.name)).Totals(tr.t.Context())
		c.got, c.err = gather(totals, func(row json.RawMessage) string { return string(row) })
	} else {
		c.got, c.err = gather(tr.riverbed.Records(tr.t.Context(), api.StreamRead{Feed: tr.name(p.output)}), spellOutput)
	}
	c.got, c.want = tr.normalized(c.got), tr.normalized(tr.ask(c.sql))
	tr.judge(c)

	drops := "DROP PIPE " + p.name
	for _, feed := range []string{p.output, last.RejectsFeed} {
		if feed != "" {
			drops += "; DROP FEED " + feed
		}
	}
	tr.wcl(drops)
}

func spellOutput(r api.Record) string {
	if r.Metadata[api.Tombstone] != nil {
		return fmt.Sprintf(`{"deleted":%q}`, r.Key)
	}
	return string(r.Payload)
}
