package pgtest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAServerKeepsItsSettingsAndRowsThroughACrash(t *testing.T) {
	server := Start(t, "wal_level=logical")
	_, err := server.Connect(t).Exec(t.Context(), "CREATE TABLE kept AS SELECT 1")
	require.NoError(t, err)
	server.Restart()
	var level string
	row := server.Connect(t).QueryRow(t.Context(), "SELECT current_setting('wal_level') FROM kept")
	require.NoError(t, row.Scan(&level))
	require.Equal(t, "logical", level)
}
