package extract

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

func TestAddFollowsPositionsAndQuotedNames(t *testing.T) {
	const row = `{"l":[1,{"n":19.99,"z":null}],"a.b":"1.10"}`
	cent, err := scalar.ParseNumber("0.01")
	require.NoError(t, err)
	for path, want := range map[string]string{
		`l[0]`:     `{"l":[1.01,{"n":19.99,"z":null}],"a.b":"1.10"}`,
		`$.l[1].n`: `{"l":[1,{"n":20.00,"z":null}],"a.b":"1.10"}`,
		`"a.b"`:    `{"l":[1,{"n":19.99,"z":null}],"a.b":"1.11"}`,
		`x["y z"]`: `{"l":[1,{"n":19.99,"z":null}],"a.b":"1.10","x":{"y z":0.01}}`,
	} {
		require.NoError(t, CheckMemberPath(path))
		got, _, err := Add([]byte(row), path, cent)
		require.NoError(t, err, path)
		require.Equal(t, want, string(got))
	}
	for _, path := range []string{"l[2]", "x[0]", "l.n", "l[1]"} {
		_, _, err := Add([]byte(row), path, cent)
		require.ErrorContains(t, err, "there is no adding", path)
	}
	for _, path := range []string{"l[*]", "l[-1]", "a..b", "a.", ".a", "$."} {
		require.Error(t, CheckMemberPath(path), path)
	}
}
