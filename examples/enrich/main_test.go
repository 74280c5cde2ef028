package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/wwtest"
)

func TestTheServiceAndThePipeBothAccountForEveryOrder(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), wwtest.Start(t).Client, &out))
	const want = "service: 3 enriched [Ann Bo Bo], 2 set aside\npipe: 2 enriched [Ann Bo], 3 set aside\n"
	require.Equal(t, want, out.String())
}
