package jsonsize

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExactCountsUntilTheTextStopsBeingJSON(t *testing.T) {
	for text, want := range map[string]struct {
		counts Counts
		rest   string
	}{
		`{"a":[1,{},"x,[{:\",\\"]}`: {Counts{Items: 5, Names: 1, Objects: 2, Widest: 3, Depth: 3}, ""},
		"\uFEFF[1,2]":               {Counts{Items: 2, Widest: 2, Depth: 1}, ""},
		`[1,oops,3]`:                {Counts{Items: 2, Widest: 1, Depth: 1}, "oops,3]"},
		`[[[[[[`:                    {Counts{Items: 4, Widest: 1, Depth: 4}, "[["},
	} {
		counts, rest := Exact([]byte(text), 3)
		require.Equal(t, want.counts, counts, text)
		require.Equal(t, want.rest, string(rest), text)
	}
}

func TestALargeTextIsChargedForItsValuesAndNotForItsStrings(t *testing.T) {
	const count = 100_000
	objects := strings.Repeat("{},", count)
	require.Greater(t, DecodedBytes([]byte("\uFEFF["+objects+"0]")), count*(ValueBytes+ObjectBytes))
	require.Less(t, DecodedBytes([]byte(`["`+objects+`"]`)), len(objects)+1000)
}
