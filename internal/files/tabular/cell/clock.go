package cell

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// Order says whether the day or the month comes first in 01/02/2026. The empty one is unknown.
type Order string

// The Orders.
const (
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
)

// Clock reads the times of one column. Have it Read them all and then Settle: until then it tells whether a time is
// valid, but may take its day for its month, and its zone for UTC.
type Clock struct {
	// Zone is that of times which name none, and Unit that of numbers since 1970. Either may be unset.
	Zone  *time.Location
	Unit  time.Duration
	Order Order

	dayFirst, monthFirst, either, zoneless sample
	// dateLike are numbers such as 202601310930, and counts the others.
	dateLike, counts sample
	usedUnit         bool
}

// Read takes what scalar.ParseTime does, dates as people spell them, and numbers since 1970.
func (c *Clock) Read(text string, place tabular.Place) (time.Time, error) {
	text = strings.TrimSpace(text)
	if _, isNumber := plain(text, Point); isNumber || !isDateLike(text) && IsNumber(text) {
		if n, err := scalar.ParseNumber(text); err == nil {
			return c.number(n, text, place)
		}
	}
	t, err := c.parse(text, text, place)
	if err == nil {
		return t, nil
	}
	date, ok := splitDate(text)
	switch {
	case !ok:
		return t, err
	case len(date.year) != len("2026"):
		return t, fmt.Errorf("%.60q does not say its century; save the file with years of four digits", text)
	}
	evidence := c.arrange(&date)
	if t, err = c.parse(date.iso(), text, place); err != nil {
		return t, fmt.Errorf("%.60q is no date and time of day", text)
	}
	if evidence != nil {
		evidence.add(text, place)
	}
	return t, nil
}

func (c *Clock) parse(iso, written string, place tabular.Place) (time.Time, error) {
	t, err := scalar.ParseTime(iso, nil)
	if !errors.Is(err, scalar.ErrNoZone) {
		return t, err
	}
	c.zoneless.add(written, place)
	return scalar.ParseTime(iso, cmp.Or(c.Zone, time.UTC))
}

// number reads a count since 1970, or a date without separators that is no such count in any unit.
func (c *Clock) number(n scalar.Number, text string, place tabular.Place) (time.Time, error) {
	t, err := c.sinceEpoch(n)
	date, isDate := packedDate(text)
	switch {
	case c.Unit != 0:
	case isDate && err != nil:
		return c.parse(date.Format(time.DateTime), text, place)
	case isDate:
		c.dateLike.add(text, place)
	case err == nil:
		c.counts.add(text, place)
	}
	return t, err
}

// packedDate reads 20260131, and that with the hour, the minute and the second after it.
func packedDate(text string) (time.Time, bool) {
	const layout = "20060102150405"
	inCentury := strings.HasPrefix(text, "19") || strings.HasPrefix(text, "20")
	if !inCentury || len(text) < len("20060102") || len(text) > len(layout) || len(text)%2 != 0 {
		return time.Time{}, false
	}
	t, err := time.Parse(layout[:len(text)], text)
	return t, err == nil
}

func (c *Clock) sinceEpoch(n scalar.Number) (time.Time, error) {
	t, err := scalar.SinceEpoch(n)
	if c.Unit == 0 {
		if err != nil {
			err = fmt.Errorf("the unit of %.40s is not clear; say it with --time-unit s, ms, us or ns, "+
				"or, if it is a spreadsheet's day number, save it as a date", n)
		}
		return t, err
	}
	scaled, mulErr := n.Mul(scalar.Int(int64(c.Unit)))
	nanos, roundErr := scaled.Round(0, scalar.Floor)
	inUnit, ok := scalar.FromNanos(nanos)
	if !ok || mulErr != nil || roundErr != nil {
		return t, fmt.Errorf("%.40s is too far from 1970; check --time-unit", n)
	}
	c.usedUnit = c.usedUnit || !inUnit.Equal(t)
	return inUnit, nil
}

// arrange puts a date's day and month in their places, and says what the date shows of the column's Order.
func (c *Clock) arrange(d *date) (evidence *sample) {
	if !d.unordered {
		return nil
	}
	switch {
	case d.day > 12:
		evidence = &c.dayFirst
	case d.month > 12:
		evidence = &c.monthFirst
	case d.day != d.month:
		evidence = &c.either
	}
	if c.Order == MonthFirst || c.Order == "" && evidence == &c.monthFirst {
		d.day, d.month = d.month, d.day
	}
	return evidence
}

// Settle takes the Order from the dates that were read. It fails if they leave that open, or the zone, or
// whether they are dates at all.
func (c *Clock) Settle(column string) error {
	var noZone, noUnit error
	if c.zoneless.seen() && c.Zone == nil {
		noZone = fmt.Errorf("the column %.60q has %v, which has no zone; say which with --zone, "+
			"as in --zone UTC or --zone Europe/Oslo", column, &c.zoneless)
	}
	if c.dateLike.seen() && !c.counts.seen() {
		noUnit = fmt.Errorf("the column %.60q has %v, which may be a date or a count since 1970; "+
			"save dates as 2026-01-31 09:30, or for counts add --time-unit s or ms", column, &c.dateLike)
	}
	return errors.Join(c.settleOrder(column), noZone, noUnit)
}

func (c *Clock) settleOrder(column string) error {
	const remedy = "say which comes first with --date-order dmy or --date-order mdy"
	switch {
	case c.Order != "":
	case c.dayFirst.seen() && c.monthFirst.seen():
		return fmt.Errorf("the column %.60q has both %v and %v; %s", column, &c.dayFirst, &c.monthFirst, remedy)
	case c.dayFirst.seen():
		c.Order = DayFirst
	case c.monthFirst.seen():
		c.Order = MonthFirst
	case c.either.seen():
		return fmt.Errorf("the column %.60q has %v, which is ambiguous: no date in it shows whether the day "+
			"or the month is first; %s", column, &c.either, remedy)
	}
	return nil
}

// Used names those of the Clock's settings that made a difference to what it has read.
func (c *Clock) Used() (settings []string) {
	if c.zoneless.seen() {
		settings = append(settings, c.Zone.String())
	}
	if c.usedUnit {
		settings = append(settings, c.Unit.String())
	}
	if c.dayFirst.seen() || c.monthFirst.seen() || c.either.seen() {
		settings = append(settings, string(c.Order))
	}
	return settings
}

// date is a time as people spell it, in pieces.
type date struct {
	year       string
	month, day int
	// unordered says that the day and the month are only the first and the second number.
	unordered bool
	// clock is empty, or " 21:30" and what may follow that in ISO 8601.
	clock string
}

func (d date) iso() string { return fmt.Sprintf("%s-%02d-%02d%s", d.year, d.month, d.day, d.clock) }

const (
	weekday   = `(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?`
	dayNumber = `(?P<day>\d\d?)(?:st|nd|rd|th|\.)?`
	monthName = `(?P<name>[a-z]{3,9})\.?`
	timeOfDay = `(?:(?:,? +|T| at )(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:[.,]\d+)?)?)` +
		`(?:[ \x{a0}\x{202f}]?(?P<half>[ap])m)?(?P<zone>.*))?$`
)

var datePatterns = []*regexp.Regexp{
	regexp.MustCompile(weekday + `(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)` + timeOfDay),
	regexp.MustCompile(weekday + `(?P<day>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?(?P<year>\d{2,4})` + timeOfDay),
	regexp.MustCompile(weekday + dayNumber + `[-/ ]` + monthName + `,?[-/ ](?P<year>\d{2,4})` + timeOfDay),
	regexp.MustCompile(weekday + monthName + ` ` + dayNumber + `,? (?P<year>\d{2,4})` + timeOfDay),
}

func splitDate(text string) (d date, ok bool) {
	const longest = 80
	for _, pattern := range datePatterns {
		parts := pattern.FindStringSubmatch(text[:min(len(text), longest)])
		if parts == nil {
			continue
		}
		part := func(name string) string {
			if i := pattern.SubexpIndex(name); i >= 0 {
				return parts[i]
			}
			return ""
		}
		number := func(name string) int {
			n, _ := strconv.Atoi(part(name)) // zero if there is none
			return n
		}
		d = date{year: part("year"), day: number("day"), unordered: part("second") != ""}
		d.month = number("month") + number("second") + monthNamed(part("name"))
		hour := number("hour")
		if half := part("half"); half != "" {
			if hour > 12 {
				return d, false
			}
			if hour %= 12; strings.EqualFold(half, "p") {
				hour += 12
			}
		}
		if part("hour") != "" {
			d.clock = fmt.Sprintf(" %02d%s%s", hour, part("minutes"), part("zone"))
		}
		return d, len(text) <= longest
	}
	return d, false
}

// monthNamed is zero unless the name begins a month's in English.
func monthNamed(name string) int {
	for month := time.January; month <= time.December && name != ""; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), strings.ToLower(name)) {
			return int(month)
		}
	}
	return 0
}
