package extract

import (
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestPrimaryKeysKeepTheirEncoding(t *testing.T) {
	keys := map[string]string{}
	for kind, texts := range map[api.ColumnType][]string{
		api.ColumnString:    {`"oslo"`},
		api.ColumnInteger:   {`-7`},
		api.ColumnBoolean:   {`true`},
		api.ColumnDecimal:   {`-19.99`, `0`, `0.05`, `1.5e3`},
		api.ColumnTimestamp: {`"2026-01-31T08:00:00.5Z"`},
		api.ColumnBytes:     {`"AP8="`},
	} {
		columns := []api.Column{{Name: "a", Type: kind}, {Name: "b", Type: kind}}
		for _, text := range texts {
			for _, primaryKey := range [][]string{{"a"}, {"a", "b"}} {
				schema := Schema{Columns: columns, PrimaryKey: primaryKey}
				row, err := schema.Row(fmt.Appendf(nil, `{"a":%s,"b":%[1]s}`, text))
				require.NoError(t, err)
				keys[fmt.Sprint(kind, primaryKey, text)] = hex.EncodeToString(schema.KeyOf(row))
			}
		}
	}
	storedtest.JSON(t, "primary-keys", keys)
}
