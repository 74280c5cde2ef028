package cli

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// BenchmarkConfirmedOutputToAPipe is what each record costs `wwctl consume | cat`.
func BenchmarkConfirmedOutputToAPipe(b *testing.B) {
	reading, writing := newPipe(b)
	cat := exec.Command("cat")
	cat.Stdin = reading
	require.NoError(b, cat.Start())
	root := Wwctl()
	root.SetContext(b.Context())
	root.SetOut(writing)
	makeOutputsInterruptible(root)
	out, err := newConfirmedOutput(root)
	require.NoError(b, err)
	defer out.close()
	record := api.Record{Payload: make([]byte, 1024)}
	for b.Loop() {
		require.NoError(b, out.write(rawPayload, record))
	}
	require.NoError(b, writing.Close())
	require.NoError(b, cat.Wait())
}
