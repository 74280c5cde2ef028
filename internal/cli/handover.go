package cli

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// handover prints records that are acknowledged afterwards, and so must know that each was taken.
//
// A write to a pipe only fills a buffer, which is thrown away if the reader goes. So each record is
// read out of the pipe before the next goes in. That also keeps a reader such as head, which takes
// all that is there and uses one line, from swallowing the records behind that line.
type handover struct {
	ctx    context.Context
	buffer *bufio.Writer
	// pipe is nil unless the output is one.
	pipe       *os.File
	brokenPipe chan os.Signal
}

func newHandover(cmd *cobra.Command) (*handover, error) {
	h := &handover{ctx: cmd.Context(), buffer: bufio.NewWriter(cmd.OutOrStdout()), brokenPipe: make(chan os.Signal, 1)}
	switch out := cmd.OutOrStdout().(type) {
	case *interruptibleFile:
		if hasMode(out.file, os.ModeNamedPipe) {
			h.pipe = out.file
		}
	case *os.File:
		if standsInForClosed(out) {
			return nil, errors.New("standard output is closed, so nobody would get the records; " +
				"to acknowledge them unseen, redirect it with > /dev/null")
		}
	}
	// The signal would end the program with its lease held, and that counts against the record.
	signal.Notify(h.brokenPipe, syscall.SIGPIPE)
	return h, nil
}

func (h *handover) close() { signal.Stop(h.brokenPipe) }

// give returns once the output has taken the record. It fails with program.ErrInterrupted if the
// command is interrupted and the output does not take it within outputGrace.
func (h *handover) give(format recordFormat, record api.Record) error {
	if err := format(h.buffer, record); err != nil {
		return err
	}
	err := h.buffer.Flush()
	if err != nil || h.pipe == nil {
		return err
	}
	ctx, cancel := withGrace(h.ctx, outputGrace)
	defer cancel()
	return awaitRead(ctx, h.pipe)
}
