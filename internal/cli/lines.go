package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// interruptGrace is how long lines already read may take to be written after Ctrl-C.
const interruptGrace = 5 * time.Second

func (f *writeFlags) writeLines(cmd *cobra.Command, c *client.Client, asJSON bool) error {
	content, err := f.content(cmd)
	if err := errors.Join(err, f.check()); err != nil {
		return err
	}
	template := client.Message{Key: content.Key, Metadata: content.Metadata}
	if len(template.Key) == 0 {
		template.Key = []byte(tabular.SharedKey)
	}
	if content.EventTime != nil {
		template.EventTime = content.EventTime.Time()
	}
	config := client.ProducerConfig{Feed: f.feed}
	if retryFor, err := cmd.Flags().GetDuration("retry-for"); err == nil && cmd.Flag("retry-for").Changed {
		config.RetryFor = max(retryFor, 0) // the flag's own default is too short for a long import
	}
	producer, err := c.NewProducer(cmd.Context(), config)
	if err != nil {
		return err
	}
	defer producer.Close()

	in := newProgress(cmd.InOrStdin())
	erase := in.draw(cmd.ErrOrStderr(), func() (acknowledged, sent int64) {
		return producer.LastAcknowledgedOffset() + 1, producer.LastSentOffset() + 1
	})
	_, err = program.Interruptible(cmd.Context(), func() (struct{}, error) {
		return struct{}{}, f.sendLines(cmd.Context(), in, producer, template)
	})
	flushing, cancel := withGrace(cmd.Context(), interruptGrace)
	defer cancel()
	_, flushErr := producer.Flush(flushing)
	erase()
	producer.Close() // so that an interrupted sendLines cannot outdate the counts
	written := producer.LastAcknowledgedOffset() + 1
	inDoubt := producer.LastSentOffset() + 1 - written
	err = cmp.Or(flushErr, err)
	if errors.Is(err, context.Canceled) {
		err = program.ErrInterrupted
	}
	switch {
	case inDoubt > 0:
		return fmt.Errorf("%w\nWrote the first %s, and may have written the next %d",
			err, pluralize(written, "record"), inDoubt)
	case err != nil && written == 0:
		return fmt.Errorf("%w; nothing was written", err)
	case err != nil:
		return fmt.Errorf("%w\nWrote %s before that, and none after", err, pluralize(written, "record"))
	case asJSON:
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "{\"records\":%d}\n", written)
		return err
	}
	cmd.PrintErrf("wrote %s to %s\n", pluralize(written, "record"), f.feed)
	return nil
}

func (f *writeFlags) sendLines(
	ctx context.Context, in io.Reader, producer *client.Producer, template client.Message,
) error {
	return eachLine(in, api.MaxRecordBytes, func(_ int, line []byte) error {
		message, err := f.message(line, template)
		// Send heeds ctx only when it must wait.
		if err = cmp.Or(ctx.Err(), err); err == nil {
			_, err = producer.Send(ctx, message)
		}
		return err
	})
}
