package oracle

import (
	"fmt"
	"strings"
)

// windows adds a clause, and steps that give each record a window_start and a window_end. It reports false if there are
// no windows. groups is the SQL of the BY columns, with a comma after each.
type windows func(groups string) bool

func (p *pipe) anyWindows() windows {
	return pick(p.dice, p.forEver, p.tumbling, p.months, p.sliding, p.sessions)
}

func (p *pipe) compute(cut windows) {
	var by, columns []string
	var used []field
	groups := ""
	for i := range pick(p.dice, 0, 1, 1, 2, 3) {
		f := pick(p.dice, p.fields...)
		used, groups = append(used, f), groups+f.sql("r")+", "
		by = append(by, fmt.Sprintf("by%d = %s", i, f.wcl()))
		columns = append(columns, fmt.Sprintf("'by%d', %s", i, f.sql("r")))
	}
	var aggregates []string
	for i := range 2 + p.IntN(5) {
		wcl, sql, f := p.aggregate()
		used = append(used, f)
		aggregates = append(aggregates, fmt.Sprintf("total%d = %s", i, wcl))
		columns = append(columns, fmt.Sprintf("'total%d', %s", i, sql))
	}
	p.where += " AND " + fit(used...)
	if cut(groups) {
		groups += "window_start, window_end, "
		columns = append(columns, "'window_start', window_start, 'window_end', window_end")
	}
	if len(by) > 0 {
		p.clause("BY %s", strings.Join(by, ", "))
	}
	p.clause("COMPUTE %s", strings.Join(aggregates, ", "))
	p.step("json_build_object("+strings.Join(columns, ", ")+") answer", "GROUP BY "+groups+"()")
}

// aggregate gives one in WCL and in SQL, and the field that it reads.
func (p *pipe) aggregate() (wcl, sql string, f field) {
	numbers, sortable := only(p.fields, number), only(p.fields, number, text, timestamp)
	percent, top := pick(p.dice, "0", "1", "25", "50", "90", "99.9", "100"), 1+p.IntN(4)
	// In the SQL, $ stands for the field.
	type choice struct {
		wcl, sql string
		among    []field
	}
	const present = " FILTER (WHERE $ IS NOT NULL)"
	choices := []choice{
		{"SUM", "sum($)", numbers},
		{"AVG", "quotient(sum($), count($))", numbers},
		{"MIN", "min($)", sortable},
		{"MAX", "max($)", sortable},
		{"DISTINCT", "count(DISTINCT $)", p.fields},
		{fmt.Sprint("TOP ", top), fmt.Sprintf("(array_agg($ ORDER BY $ DESC)%s)[:%d]", present, top), sortable},
		{"PERCENTILE " + percent, fmt.Sprintf("exact_percentile(%s * 0.01, array_agg($ ORDER BY $)%s, "+
			"percentile_cont(%[1]s * 0.01) WITHIN GROUP (ORDER BY $))", percent, present), numbers},
	}
	if p.ordered {
		choices = append(choices,
			choice{"FIRST", "(array_agg($ ORDER BY t, n)" + present + ")[1]", p.fields},
			choice{"LAST", "(array_agg($ ORDER BY t DESC, n DESC)" + present + ")[1]", p.fields})
	}
	if p.oneIn(len(choices)) {
		return "COUNT", "count(*)", field{}
	}
	c := pick(p.dice, choices...)
	f = pick(p.dice, c.among...)
	return c.wcl + " " + f.wcl(), strings.ReplaceAll(c.sql, "$", f.sql("r")), f
}

func (p *pipe) forEver(string) bool { return false }

// clocks gives the zone that windows go by, in SQL.
func (p *pipe) clocks() string {
	if !p.oneIn(3) {
		p.inZone()
	}
	if p.hasZone {
		return "'" + p.zone + "'"
	}
	return "'UTC'"
}

// truncated are the windows of date_trunc.
func (p *pipe) truncated(unit, length string) bool {
	const columns = `*, date_trunc('%s', t, %s) window_start,
		(date_trunc('%[1]s', t AT TIME ZONE %[2]s) + '%s') AT TIME ZONE %[2]s window_end`
	p.step(fmt.Sprintf(columns, unit, p.clocks(), length), "")
	return true
}

func (p *pipe) months(string) bool {
	unit := pick(p.dice, "month", "month", "quarter", "year")
	length := map[string]string{"month": "1 MONTH", "quarter": "3 MONTH", "year": "1 YEAR"}[unit]
	p.clause("WINDOW %s", length)
	return p.truncated(unit, length)
}

func (p *pipe) tumbling(string) bool {
	width := pick(p.dice, "1d", "1d", "7d", "1h", "15m", "6h", "2d", "14d")
	p.clause("WINDOW %s", width)
	switch width {
	case "1d":
		return p.truncated("day", width)
	case "7d":
		return p.truncated("week", width)
	default:
		return p.binned(width, width)
	}
}

func (p *pipe) sliding(string) bool {
	both := pick(p.dice, "1h/15m", "20m/15m", "3h/1h", "90m/1h", "1d/6h", "3d/1d", "3d/2d", "14d/7d")
	width, step, _ := strings.Cut(both, "/")
	p.clause("WINDOW %s SLIDE %s", width, step)
	return p.binned(width, step)
}

// binned are windows of which one begins at every step. A record lies in four at most.
func (p *pipe) binned(width, step string) bool {
	zone := p.clocks()
	var start, end string
	switch step {
	case "15m": // every zone's offset is a multiple of it
		start = "date_bin('15m', t, 'epoch') - back * interval '15m'"
		end = fmt.Sprintf("%s + '%s'", start, width)
	case "1h":
		start = fmt.Sprintf("date_trunc('hour', t, %s) - back * interval '1h'", zone)
		end = fmt.Sprintf("%s + '%s'", start, width)
	default:
		origin := "1970-01-01"
		if step == "7d" || step == "14d" {
			origin = "1970-01-05" // a Monday
		}
		wall := fmt.Sprintf("date_bin('%s', t AT TIME ZONE %s, '%s') - back * interval '%[1]s'", step, zone, origin)
		start = fmt.Sprintf("(%s) AT TIME ZONE %s", wall, zone)
		end = fmt.Sprintf("(%s + '%s') AT TIME ZONE %s", wall, width, zone)
	}
	p.from += ", generate_series(0, 3) back"
	if width == step {
		p.where += " AND back = 0"
	} else {
		p.where += " AND t < " + end
	}
	p.step(fmt.Sprintf("r.*, %s window_start, %s window_end", start, end), "")
	return true
}

// sessions are numbered by counting the gaps before each record.
func (p *pipe) sessions(groups string) bool {
	gap := p.span()
	p.clause("SESSION %s", gap)
	byTime := "OVER (PARTITION BY " + groups + "0::int ORDER BY t)"
	p.step(fmt.Sprintf("*, t - lag(t) %s > '%s' after_gap", byTime, gap), "")
	p.step("*, count(*) FILTER (WHERE after_gap) "+byTime+" gaps", "")
	whole := "OVER (PARTITION BY " + groups + "gaps)"
	p.step(fmt.Sprintf("*, min(t) %s window_start, max(t) %[1]s + '%s' window_end", whole, gap), "")
	return true
}
