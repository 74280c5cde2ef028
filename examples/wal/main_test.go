package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/wwtest"
)

func TestTheStandbyReadsExactlyWhatThePrimaryCommitted(t *testing.T) {
	bed := wwtest.Start(t)
	// Each run races the fence against another append.
	for range 5 {
		var out strings.Builder
		require.NoError(t, run(t.Context(), bed.Client, &out))

		var accounts []account
		for line := range strings.Lines(out.String()) {
			var a account
			_, text, _ := strings.Cut(line, ":")
			_, err := fmt.Sscanf(text, "%d deposits, %d cents", &a.deposits, &a.cents)
			require.NoError(t, err)
			accounts = append(accounts, a)
		}
		n := accounts[0].deposits
		require.GreaterOrEqual(t, n, takeOverAfter)
		committed := account{n, n * (n + 1) / 2}
		oneMore := account{n + 1, committed.cents + 1_000_000}
		require.Equal(t, []account{committed, committed, oneMore, oneMore}, accounts)
	}
}
