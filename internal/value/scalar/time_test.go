package scalar

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestTimesAreReadAsPeopleWriteThem(t *testing.T) {
	newYork, err := Zone("America/New_York")
	require.NoError(t, err)
	for text, want := range map[string]string{
		"2026-01-31T09:00:00.5+01:00":  "2026-01-31T08:00:00.5Z",
		"2026-01-31 09:00+01":          "2026-01-31T08:00:00Z",
		"2026-01-31t08:00:00z":         "2026-01-31T08:00:00Z",
		"2026-01-31 02:30:00,25 -0530": "2026-01-31T08:00:00.25Z",
		"2026-01-31 8:00:00 UTC":       "2026-01-31T08:00:00Z",
		"1880-01-01 00:43:00+00:43:00": "1880-01-01T00:00:00Z",
		"2026-01-31":                   "2026-01-31T05:00:00Z",
		"2019-03-10 01:59:59":          "2019-03-10T06:59:59Z",
		"2019-03-10 02:30:00":          "2019-03-10T07:30:00Z", // the clocks skip it
		"2019-11-03 00:59:59":          "2019-11-03T04:59:59Z",
		"2019-11-03 01:30:00":          "2019-11-03T06:30:00Z", // the clocks show it twice
		"1769846400.5":                 "2026-01-31T08:00:00.5Z",
		"1769846400000000":             "2026-01-31T08:00:00Z",
	} {
		got, err := As(api.TextValue(text), api.AsTimestamp, newYork)
		require.NoError(t, err, text)
		require.Equal(t, want, got.Data, text)
	}
	for _, text := range []string{"01/02/2026", "2026-02-30", "20260131", "-5", "9999-12-31T23:00:00-05:00", "now"} {
		_, err := TimeOf(api.TextValue(text), newYork)
		require.Error(t, err, text)
	}
	_, err = ParseTime("2026-01-31 08:00:00", nil)
	require.ErrorIs(t, err, ErrNoZone)
}

func TestNanosHoldEveryYear(t *testing.T) {
	for _, year := range []int{0, 1, 1906, 2026, 9999} {
		want := time.Date(year, 12, 31, 23, 59, 59, 5, time.UTC)
		nanos, err := NumberOf(NewTuple(api.TimestampValue(want)).Values()[0])
		require.NoError(t, err)
		got, ok := FromNanos(nanos)
		require.True(t, ok)
		require.Equal(t, want, got)
	}
}
