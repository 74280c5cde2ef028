package oracle

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// era is a moment around which most of a seed's records are dated, written with the offset that held until then.
type era struct{ zone, moment string }

var eras = []era{
	{"Europe/Oslo", "2021-03-28T02:00:00+01:00"},
	{"America/New_York", "1969-10-26T02:00:00-04:00"},
	{"America/Sao_Paulo", "2017-10-15T00:00:00-03:00"},   // midnight is skipped
	{"Australia/Lord_Howe", "2021-04-04T02:00:00+11:00"}, // half an hour is repeated
	{"Europe/Oslo", "2021-10-31T03:00:00+02:00"},
	{"America/New_York", "1967-04-30T02:00:00-05:00"},
	{"America/New_York", "2019-11-03T02:00:00-04:00"},
	{"America/Sao_Paulo", "2018-02-18T00:00:00-02:00"}, // the day's last hour is repeated
	{"Australia/Lord_Howe", "2021-10-03T02:00:00+10:30"},
	{"Asia/Kathmandu", "1986-01-01T00:00:00+05:30"}, // the year begins at a quarter past
	{"Asia/Tokyo", "1970-01-01T09:00:00+09:00"},
	{"Asia/Kolkata", "2024-02-29T00:00:00+05:30"},
}

// dice make all of a seed's choices.
type dice struct {
	*rand.Rand
	era
}

func newDice(seed int) dice {
	return dice{rand.New(rand.NewPCG(uint64(seed), 0)), eras[seed%len(eras)]}
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// within is a whole number from -n to n.
func (d dice) within(n int) int { return d.IntN(2*n+1) - n }

func pick[T any](d dice, among ...T) T { return among[d.IntN(len(among))] }

func repeat[T any](times int, next func(i int) T) (all []T) {
	for i := range times {
		all = append(all, next(i))
	}
	return all
}

// record is a tombstone if it has no payload.
type record struct {
	key, payload string
	// members is the payload without any member that a later one of the same name hides.
	members string
}

// junk is what some records have for a number or a time.
const junk = "n/a"

// records has about two for each key, so many replace or delete an earlier one.
func (d dice) records(n int) []record {
	return repeat(n, func(i int) record {
		r := record{key: fmt.Sprint("k", d.IntN(n/2))}
		if d.oneIn(12) {
			return r
		}
		at := d.instant()
		members := []string{fmt.Sprint(`"n":`, i+1)}
		hidden := ""
		for _, m := range [][2]string{
			{"amount", d.amount()}, {"qty", d.whole()}, {"id", d.id()}, {"price", d.price()}, {"city", d.city()},
			{"tag", pick(d, d.whole(), d.city(), `"4"`, `"4.0"`, "4", "4.0", "true", `"true"`, "false")},
			{"paid", pick(d, "true", "false")}, {"at", d.timestamp(at)}, {"local", d.wallClock(at)},
			{"place", `{"zone": ` + d.whole() + "}"},
			{"items", "[" + strings.Join(repeat(d.IntN(4), d.item), ", ") + "]"},
		} {
			switch d.IntN(20) {
			case 0:
				continue
			case 1:
				m[1] = "null"
			case 2:
				hidden = fmt.Sprintf("%q:1,", m[0])
			}
			members = append(members, fmt.Sprintf("%q:%s", m[0], m[1]))
		}
		d.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		r.members = "{" + strings.Join(members, pick(d, ",", " ,\n")) + "}"
		r.payload = "{" + hidden + r.members[1:]
		return r
	})
}

func (d dice) item(int) string {
	return pick(d, `{"qty":`+d.whole()+"}", `{"qty":`+d.amount()+"}", "{}")
}

// whole is one of a few whole numbers, in one of its spellings.
func (d dice) whole() string {
	return fmt.Sprint(d.IntN(7)-2, pick(d, "", "", "", ".0", ".00", "e0", "E+0"))
}

func (d dice) amount() string {
	switch d.IntN(8) {
	case 0, 1:
		return d.whole()
	case 2:
		return pick(d, "-0", "-0.0", "1e3", "1000", "45e-1", "4.5", "1E-7", "0.1", "0.10000000000000000555", "0.005",
			"-0.005", "12345678901234567890.12", "-9223372036854775808")
	default:
		return fmt.Sprintf("%d.%02d", d.within(40), d.IntN(100))
	}
}

// id is one of some neighbours that a float64 cannot tell apart, or that 64 bits cannot hold.
func (d dice) id() string {
	leading := pick(d, "900719925474099", "922337203685477580", "-922337203685477580", "1844674407370955161",
		"12345678901234567890123456789012345678901")
	return fmt.Sprint(leading, pick(d, 2, 3, 7, 8, 9), pick(d, "", "", "", ".0"))
}

func (d dice) price() string {
	return pick(d, d.amount(), d.whole(), `"`+d.amount()+`"`, `"`+d.whole()+`"`,
		pick(d, `""`, `" 4 "`, `"004"`, `"+4"`, `".5"`, `"`+junk+`"`))
}

func (d dice) city() string {
	return pick(d, `"Oslo"`, `"Oslo"`, `"oslo"`, `"Oslo "`, `"Os"`, `"Tromsø"`, `"Troms\u00f8"`, `"東京"`,
		`""`, `"null"`, `"a/\"b\""`, `"\ud83d\ude00"`, `"ｚ"`)
}

// instant is often just at the edge of a window, or just before it.
func (d dice) instant() time.Time {
	moment, _ := time.Parse(time.RFC3339, d.moment)
	const hoursInDay = 24
	near := time.Duration(d.within(12)) * 15 * time.Minute
	days := time.Duration(d.within(4*hoursInDay)) * time.Hour
	months := time.Duration(d.within(400)*hoursInDay) * time.Hour
	off := pick(d, 0, 0, 0, -time.Microsecond, time.Microsecond, time.Duration(d.IntN(3_600_000))*time.Millisecond)
	return moment.Add(pick(d, near, near, days, days, months) + off)
}

func (d dice) timestamp(at time.Time) string {
	if at.Year() > 1973 && d.oneIn(6) {
		return fmt.Sprint(at.UnixMilli())
	}
	offset := time.FixedZone("", pick(d, 0, 0, 60, -300, 345, 840)*60)
	return at.In(offset).Format(pick(d, `"`+time.RFC3339Nano+`"`, `"2006-01-02 15:04:05.000000-07:00"`))
}

// wallClock has no zone. It keeps to the era's offset, so it may be a time that the clocks skip, or show twice.
func (d dice) wallClock(at time.Time) string {
	if d.oneIn(25) {
		return pick(d, `""`, `"`+junk+`"`)
	}
	return at.Format(pick(d, `"2006-01-02T15:04:05.999999"`, `"2006-01-02 15:04:05"`, `"2006-01-02 15:04"`))
}
