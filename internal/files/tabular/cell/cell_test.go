package cell

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
)

// convert gives the JSON of a column's cells, parted by bars, or else why it has none.
func convert(declared Type, cells []string) string {
	columns, tallies := []Column{{Name: "c", Type: declared}}, []Tally{{Declared: declared.IsNumeric()}}
	for _, text := range cells {
		tallies[0].Add(text, tabular.Place{})
	}
	if _, err := Decide(columns, tallies, 0, '\t'); err != nil {
		return err.Error()
	}
	var all []string
	for _, text := range cells {
		value, err := columns[0].Append(nil, text, tabular.Place{})
		if err != nil {
			return err.Error()
		}
		all = append(all, string(value))
	}
	return strings.Join(all, "|")
}

func TestCodesStayTextAndNumbersKeepTheirDigits(t *testing.T) {
	for cells, want := range map[string]string{
		"1.50|-0.0|12345678901234567890123|": "1.50|-0.0|12345678901234567890123|null",
		"1,234|12.5":                         "1234|12.5",
		"1.234|12,5":                         "1234|12.5",
		"1\u00a0234,5|,5":                    "1234.5|0.5",
		"1.5E+3|(1,200.50)|0.75-":            "1500|-1200.50|-0.75",
		"TRUE|false":                         "true|false",
		"1|0150":                             `"1"|"0150"`,
		"1|+47":                              `"1"|"+47"`,
		"1|12E345":                           `"1"|"12E345"`,
		"1E5|2E3":                            `"1E5"|"2E3"`,
		"+1.234,50|-25,00":                   "1234.50|-25.00",
		"+47.22334455|1":                     `"+47.22334455"|"1"`,
		"1|(2)":                              `"1"|"(2)"`,
		"1|$2":                               `"1"|"$2"`,
		"1.5|2,5":                            `"1.5"|"2,5"`,
		"10.100.100.100":                     `"10.100.100.100"`,
	} {
		assert.Equal(t, want, convert("", strings.Split(cells, "|")))
	}
	assert.Equal(t, "150|-1200.50|-3", convert(Number, []string{"0150", "-$1,200.50", "($3)"}))
	assert.Contains(t, convert(Number, []string{"$1", "2 €"}), "currencies")
	assert.Contains(t, convert(Number, []string{"1$2"}), "not a number")
	assert.Contains(t, convert(Number, []string{"(-1)"}), "not a number")
	assert.Contains(t, convert(Integer, []string{"1.5"}), "not a whole number")
	assert.Contains(t, convert(Integer, []string{"1.23457E+15"}), "lost its last digits")
}

func TestDatesAreReadAsPeopleSpellThem(t *testing.T) {
	for _, text := range []string{
		"2026-01-31 21:30", "2026/1/31 21:30", "31.01.2026 21:30:00", "1/31/2026 9:30 PM", "31-Jan-2026 21:30",
		"Saturday, January 31st, 2026 at 9:30 pm", "Sat, 31 Jan 2026 22:30:00 +0100", "1769895000", "1769895000000",
		"20260131213000",
	} {
		clock := Clock{Zone: time.UTC}
		at, err := clock.Read(text, tabular.Place{})
		require.NoError(t, err)
		require.NoError(t, clock.Settle("c"))
		assert.Equal(t, "2026-01-31T21:30:00Z", at.UTC().Format(time.RFC3339), text)
	}
	for _, text := range []string{"31/02/2026", "1/31/26", "46053", "31 Foo 2026", "1/31/2026 13:30 PM"} {
		_, err := (&Clock{Zone: time.UTC}).Read(text, tabular.Place{})
		assert.Error(t, err, text)
	}
}
