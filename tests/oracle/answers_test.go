package oracle

import (
	"encoding/json"
	"iter"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// gather spells each row of an answer, up to the first error.
func gather[Row any](rows iter.Seq2[Row, error], spell func(Row) string) (all []string, _ error) {
	for row, err := range rows {
		if err != nil {
			return all, err
		}
		all = append(all, spell(row))
	}
	return all, nil
}

// normalized sorts rows of JSON, and gives each number, instant and object in them one spelling.
func (tr trial) normalized(rows []string) []string {
	return slices.Sorted(slices.Values(repeat(len(rows), func(i int) string {
		decoder := json.NewDecoder(strings.NewReader(rows[i]))
		decoder.UseNumber()
		var row any
		require.NoError(tr.t, decoder.Decode(&row), rows[i])
		spelled, err := json.Marshal(normalize(row))
		require.NoError(tr.t, err)
		return string(spelled)
	})))
}

func normalize(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name := range v {
			v[name] = normalize(v[name])
		}
	case []any:
		for i := range v {
			v[i] = normalize(v[i])
		}
	case json.Number:
		exact, _ := new(big.Rat).SetString(v.String())
		decimals, _ := exact.FloatPrec()
		return json.Number(exact.FloatString(decimals))
	case string:
		if instant, err := time.Parse(time.RFC3339Nano, v); err == nil {
			return instant.UTC()
		}
	}
	return value
}
