package cli

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/process/program"
)

// outputGrace is how long an output may still take over a write once the command has been interrupted.
const outputGrace = time.Second

// interruptibleFile is an output whose reader may have stalled. A write to a full pipe heeds no
// context, and would keep the program from ending.
type interruptibleFile struct {
	ctx  context.Context
	file *os.File

	mu sync.Mutex
	// abandoned says that a write is still under way, which no other may overtake.
	abandoned bool
}

// makeOutputsInterruptible wraps those of a command's outputs that are pipes or sockets.
func makeOutputsInterruptible(cmd *cobra.Command) {
	wrap := func(w io.Writer) io.Writer {
		file, ok := w.(*os.File)
		if !ok || !hasMode(file, os.ModeNamedPipe|os.ModeSocket) {
			return w
		}
		return &interruptibleFile{ctx: cmd.Context(), file: file}
	}
	root := cmd.Root()
	root.SetOut(wrap(root.OutOrStdout()))
	root.SetErr(wrap(root.ErrOrStderr()))
}

func hasMode(file *os.File, modes os.FileMode) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&modes != 0
}

// Write fails with program.ErrInterrupted if the context has ended and outputGrace has passed.
func (f *interruptibleFile) Write(data []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.abandoned {
		return 0, program.ErrInterrupted
	}
	ctx, cancel := withGrace(f.ctx, outputGrace)
	defer cancel()
	data = bytes.Clone(data) // the write may outlive this call
	n, err := program.Interruptible(ctx, func() (int, error) { return f.file.Write(data) })
	f.abandoned = err != nil && ctx.Err() != nil
	return n, err
}

// withGrace gives a context that ends a grace period after ctx does, or from now if that has ended.
func withGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() {
		forget()
		cancel()
	}
}
