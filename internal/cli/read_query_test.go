package cli

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnEmptyKeyDoesNotReadEveryKey(t *testing.T) {
	isolate(t)
	output := wwctl(t, 1, "read", "--feed", "a.f", "--key", "", "--endpoint", echo(t, "gateway"))
	require.Contains(t, output, "--key is empty")
}
