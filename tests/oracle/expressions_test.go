package oracle

import (
	"fmt"
	"time"
)

// expression is one meaning in two languages. Its SQL calls the record r, and a join's row g.
type expression struct{ cel, sql string }

// form is an expression with a %s for each operand.
type form expression

func (f form) of(operands ...expression) expression {
	var cel, sql []any
	for _, operand := range operands {
		cel, sql = append(cel, operand.cel), append(sql, operand.sql)
	}
	return expression{"(" + fmt.Sprintf(f.cel, cel...) + ")", "(" + fmt.Sprintf(f.sql, sql...) + ")"}
}

func member(f field) expression { return expression{"payload." + f.path, f.sql("r")} }

func literal(digits string) expression {
	return expression{"(" + digits + ")", "(" + digits + ")::numeric"}
}

// language makes expressions, none of which can fail.
type language struct {
	dice
	// numbers are the variables that it may use besides the payload's.
	numbers []expression
}

func (l language) variable() expression {
	if len(l.numbers) > 0 && l.oneIn(2) {
		return pick(l.dice, l.numbers...)
	}
	if l.oneIn(10) {
		return expression{
			fmt.Sprintf("timestamp(payload.at).getHours(%q)", l.zone),
			fmt.Sprintf("extract(hour FROM %s AT TIME ZONE '%s')", at.sql("r"), l.zone),
		}
	}
	return member(pick(l.dice, amount, amount, qty, qty, zone, id))
}

func (l language) constant() expression {
	if l.oneIn(3) {
		return literal(pick(l.dice, "0.1", "2.5", "7", "100", "9007199254740993"))
	}
	return literal(pick(l.dice, "1", "2", "3", "3.0", "-1", "1e0"))
}

func (l language) number(depth int) expression {
	if depth == 0 {
		return l.variable()
	}
	operand := func() expression { return l.number(l.IntN(depth)) }
	switch l.IntN(7) {
	case 0, 1:
		return pick(l.dice,
			form{"%s + %s", "%s + %s"}, form{"%s - %s", "%s - %s"}, form{"%s * %s", "%s * %s"},
			form{"math.least(%s, %s)", "least(%s, %s)"}, form{"math.greatest(%s, %s)", "greatest(%s, %s)"},
		).of(operand(), operand())
	case 2, 3:
		return pick(l.dice,
			form{"%s + %s", "%s + %s"}, form{"%s * %s", "%s * %s"}, form{"%s / %s", "quotient(%s, %s)"},
			form{"%s %% %s", "%s %% %s"}, form{"div(%s, %s)", "div(%s, %s)"},
		).of(operand(), l.constant())
	case 4:
		return pick(l.dice,
			form{"-%s", "-%s"}, form{"math.abs(%s)", "abs(%s)"}, form{"math.floor(%s)", "floor(%s)"},
			form{"math.ceil(%s)", "ceil(%s)"}, form{"math.round(%s)", "round(%s)"}, form{"int(%s)", "trunc(%s)"},
			form{"math.round(%s, 2)", "round(%s, 2)"}, form{"math.trunc(%s, 1)", "trunc(%s, 1)"},
		).of(operand())
	case 5:
		return pick(l.dice,
			form{"%[2]s != 0 ? %[1]s / %[2]s : payload.absent", "quotient(%s, nullif(%s, 0))"},
			form{"%[2]s.orValue(0) + %[1]s", "coalesce(%[2]s, 0) + %[1]s"},
		).of(operand(), member(pick(l.dice, qty, amount)))
	default:
		return form{"%s ? %s : %s", "CASE WHEN %s THEN %s ELSE %s END"}.of(l.condition(0), operand(), operand())
	}
}

func (l language) condition(depth int) expression {
	switch {
	case depth == 0:
		return l.test()
	case l.oneIn(4):
		return form{"!%s", "NOT %s"}.of(l.condition(depth - 1))
	case l.oneIn(2):
		return l.compare(l.number(depth), pick(l.dice, l.constant(), l.variable()))
	}
	junction := pick(l.dice, form{"%s && %s", "%s AND %s"}, form{"%s || %s", "%s OR %s"})
	return junction.of(l.condition(depth-1), l.condition(depth-1))
}

func (l language) test() expression {
	switch l.IntN(8) {
	case 0:
		isNull := pick(l.dice, form{"%s == null", "%s IS NULL"}, form{"%s != null", "%s IS NOT NULL"})
		return isNull.of(member(pick(l.dice, amount, city, zone, paid)))
	case 1:
		name := pick(l.dice, "Oslo", "Os", "Tromsø", "ｚ", "")
		operands := []expression{member(city), {`"` + name + `"`, "'" + name + "'"}}
		if l.oneIn(3) {
			return form{"%s.startsWith(%s)", "starts_with(%s, %s)"}.of(operands...)
		}
		return l.compare(operands[0], operands[1])
	case 2:
		when := l.instant().Format(time.RFC3339Nano)
		return l.compare(
			expression{"timestamp(payload.at)", at.sql("r")},
			expression{`timestamp("` + when + `")`, "timestamptz '" + when + "'"})
	case 3:
		return member(paid)
	case 4:
		return form{"%s in [%s, %s]", "%s IN (%s, %s)"}.of(member(qty), l.constant(), l.variable())
	default:
		return l.compare(l.variable(), l.constant())
	}
}

func (l language) compare(a, b expression) expression {
	if l.oneIn(10) {
		return form{"%s == %s", "%s = %s"}.of(a, b)
	}
	operator := pick(l.dice, "<", "<=", ">", ">=", "!=")
	return form{"%s " + operator + " %s", "%s " + operator + " %s"}.of(a, b)
}
