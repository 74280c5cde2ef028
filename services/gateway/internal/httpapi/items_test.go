package httpapi

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestItemsAreCountedOutsideStringsOnly(t *testing.T) {
	many := strings.Repeat("0,", fewItems)
	commas := strings.Repeat(",[{", maxItems)
	for text, want := range map[string]int{
		`{"a":[1,2,3]}`:                           4,
		`{"script":"` + commas + `"}`:             1,
		`{"script":"\"` + commas + `"}`:           1,
		`["\\",` + many + `"\\\"` + commas + `"]`: fewItems + 2,
		`]]` + many + `"never closed,`:            fewItems + 1, // past a fault, every mark counts
	} {
		items, err := countItems([]byte(text))
		require.NoError(t, err)
		require.Equal(t, want, items, "%.20s", text)
	}
}

func TestTooManyItemsInOnePlaceAreRefusedUndecoded(t *testing.T) {
	for _, text := range []string{
		`{"records":[` + strings.Repeat("null,", maxItems) + `null]}`,
		`{"ops":[` + strings.Repeat("{},", maxItems) + `{}]}`,
		`{"metadata_base64":{` + strings.Repeat(`"a":"",`, maxItems) + `"a":""}}`,
		strings.Repeat("[", maxItems+1),
	} {
		_, err := countItems([]byte(text))
		require.ErrorIs(t, err, api.InvalidRequest, "%.20s", text)
	}
	fullRecord := "{" + strings.Repeat(`"a":"",`, api.MaxMetadataEntries-1) + `"a":""},`
	_, err := countItems([]byte("[" + strings.Repeat(fullRecord, 3) + "{}]"))
	require.NoError(t, err)
}
