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

// confirmedOutput prints records that are acknowledged afterwards, and so must know that each was taken.
//
// A write to a pipe only fills a buffer, which is thrown away if the reader goes. So each record is
// read out of the pipe before the next goes in. That also keeps a reader such as head, which takes
// all that is there and uses one line, from swallowing the records behind that line.
type confirmedOutput struct {
	ctx    context.Context
	buffer *bufio.Writer
	// pipe is nil unless the output is one.
	pipe       *os.File
	brokenPipe chan os.Signal
}

func newConfirmedOutput(cmd *cobra.Command) (*confirmedOutput, error) {
	o := &confirmedOutput{
		ctx:        cmd.Context(),
		buffer:     bufio.NewWriter(cmd.OutOrStdout()),
		brokenPipe: make(chan os.Signal, 1),
	}
	switch out := cmd.OutOrStdout().(type) {
	case *interruptibleFile:
		if hasMode(out.file, os.ModeNamedPipe) {
			o.pipe = out.file
		}
	case *os.File:
		if standsInForClosed(out) {
			return nil, errors.New("standard output is closed, so nobody would get the records; " +
				"to acknowledge them unseen, redirect it with > /dev/null")
		}
	}
	// The signal would end the program with its lease held, and that counts against the record.
	signal.Notify(o.brokenPipe, syscall.SIGPIPE)
	return o, nil
}

func (o *confirmedOutput) close() { signal.Stop(o.brokenPipe) }

// write returns once the output has taken the record. It fails with program.ErrInterrupted if the
// command is interrupted and the output does not take it within outputGrace.
func (o *confirmedOutput) write(format recordFormat, record api.Record) error {
	if err := format(o.buffer, record); err != nil {
		return err
	}
	err := o.buffer.Flush()
	if err != nil || o.pipe == nil {
		return err
	}
	ctx, cancel := withGrace(o.ctx, outputGrace)
	defer cancel()
	return awaitRead(ctx, o.pipe)
}
