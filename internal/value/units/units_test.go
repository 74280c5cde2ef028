package units

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestADurationIsReadExactlyAndWrittenBack(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "0s": 0, "500MS": time.Second / 2, "1h30m": 90 * time.Minute, "1.5h": 90 * time.Minute,
		"7d": 7 * day, "7D": 7 * day, "1d12h": 36 * time.Hour, ".5d": 12 * time.Hour, "+3µs": 3000, "1m0s": time.Minute,
		"106751d": 106751 * day, "2562047h47m16.854775807s": 1<<63 - 1,
	} {
		got, err := ParseDuration(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
		again, err := ParseDuration(FormatDuration(got))
		require.NoError(t, err, text)
		require.Equal(t, want, again, text)
	}
	require.Equal(t, "1d30m", FormatDuration(day+30*time.Minute))
}

func TestWhatIsNoDurationIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		"1M": "minutes or months", "1d6M": "write 6m for minutes", "": "not a duration", "7": "not a duration",
		"1h30": "not a duration", "1mo": "not a duration", "1y": "not a duration", "1,5h": "not a duration",
		"-1h": "negative", "106752d": "too long", "106751d24h": "too long", "0s": "above zero", "0.1ns": "above zero",
	} {
		_, err := ParsePositiveDuration(text)
		require.ErrorContains(t, err, cause, text)
	}
}

func TestASizeIsReadExactlyOrRefused(t *testing.T) {
	for text, want := range map[string]uint64{
		"4096": 4096, "12b": 12, "500MB": 500e6, "500mb": 500e6, "10 GiB": 10 << 30, "1.5Gi": 3 << 29, "2k": 2000,
		"4.35MB": 4_350_000, "1EB": 1e18, "18446744073709551615": 1<<64 - 1,
	} {
		got, err := ParseSize(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for text, cause := range map[string]string{
		"1,5GB": "without commas", "10Mb": "bits or bytes", "1.000": "whole number", "0": "above zero",
		"16EiB": "too large", "-1": "not a size", "": "not a size", "5iB": "not a size",
	} {
		_, err := ParseSize(text)
		require.ErrorContains(t, err, cause, text)
	}
}

func TestATimeInAnotherUnitIsNotTakenFor1970(t *testing.T) {
	for text, want := range map[string]api.Nanos{
		"200": 200, "-5": -5, "2000000000": 2e9, "1767225600000000001": 1767225600000000001,
		"2026-01-01T01:00:00+01:00": 1767225600e9, "1970-01-01T00:00:01.7672256Z": 1767225600,
	} {
		got, err := ParseNanos(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for text, cause := range map[string]string{
		"1767225600": "2026-01-01T00:00:00Z", "1767225600000": "another unit", "1767225600000000": "another unit",
		"2026-01-01": "no zone", "0001-01-01T00:00:00Z": "outside the years", "soon": "not a time",
	} {
		_, err := ParseNanos(text)
		require.ErrorContains(t, err, cause, text)
	}
}
