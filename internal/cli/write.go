package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

type writeFlags struct {
	feed, writer string
	sessionEpoch uint64
	requestID    string

	key, payload             string
	keyBase64, payloadBase64 []byte
	payloadFile              string
	payloadStdin             bool
	metadata                 metadataFlags
	eventTime                int64

	lines bool
	lineFormat
}

func writeCommand(g *globals) *cobra.Command {
	var f writeFlags
	cmd := &cobra.Command{
		Use:   "write",
		Short: "Append one record, or one for each line of standard input",
		Long: `  wwctl write --feed shop.orders --key order-1 --payload paid
  wwctl write --feed shop.orders --lines --key-field customer.id < orders.jsonl
  wwctl write --feed shop.orders --key order-1 --tombstone
  wwctl write --writer checkout --session-epoch 1 --key order-1 --payload-file order.json

Append one record, or one for each line of standard input. The command returns
once all of them are synced on two of three replicas.`,
		Args: cobra.NoArgs,
		RunE: g.withClient(func(cmd *cobra.Command, c *client.Client) error {
			if f.lines {
				return f.writeLines(cmd, c, g.json)
			}
			return f.writeOne(cmd, c)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.feed, "feed", "", "the Feed to append to, with no Writer")
	flags.StringVar(&f.writer, "writer", "", "the Writer to append through")
	flags.Uint64Var(&f.sessionEpoch, "session-epoch", 0, "the epoch that OPEN WRITER SESSION gave")
	flags.StringVar(&f.requestID, "request-id", "", "a UUID that makes the command safe to repeat")
	flags.StringVar(&f.key, "key", "", "the key, as text")
	flags.BytesBase64Var(&f.keyBase64, "key-base64", nil, "the key, in base64")
	flags.StringVar(&f.payload, "payload", "", "the payload, as text")
	flags.BytesBase64Var(&f.payloadBase64, "payload-base64", nil, "the payload, in base64")
	flags.StringVar(&f.payloadFile, "payload-file", "", "a file whose bytes are the payload")
	flags.BoolVar(&f.payloadStdin, "payload-stdin", false, "take all of standard input as the payload")
	f.metadata.add(flags)
	flags.Int64Var(&f.eventTime, "event-time-ns", 0,
		"the event time, in nanoseconds since 1970 or RFC 3339 (default: the ingest time)")
	flags.BoolVar(&f.lines, "lines", false,
		"send each line of standard input as a record; without a key flag they share one key")
	flags.StringVar(&f.keyField, "key-field", "",
		"with --lines: the JSON field that holds each line's key, such as customer.id")
	flags.StringVar(&f.timeField, "time-field", "",
		"with --lines: the JSON field that holds each line's event time, in RFC 3339 or as a number since 1970")
	flags.StringVar(&f.timeUnit, "time-unit", "",
		"the unit of numbers in --time-field: s, ms, us or ns (default: whichever gives a time from 1973 to 2262)")
	flags.StringVar(&f.zoneName, "zone", "", "the zone of times in --time-field that have none, such as Europe/Oslo")

	cmd.MarkFlagsOneRequired("feed", "writer")
	cmd.MarkFlagsRequiredTogether("writer", "session-epoch")
	cmd.MarkFlagsOneRequired("payload", "payload-base64", "payload-file", "payload-stdin", "lines", "tombstone")
	for _, exclusive := range [][]string{
		{"feed", "writer"}, {"lines", "writer"}, {"lines", "request-id"}, {"time-field", "event-time-ns"},
		{"key", "key-base64", "key-field"}, {"payload", "payload-base64", "payload-file", "payload-stdin", "lines"},
	} {
		cmd.MarkFlagsMutuallyExclusive(exclusive...)
	}
	return cmd
}

// content is what the flags say of a record, but for its payload.
func (f *writeFlags) content(cmd *cobra.Command) (api.Content, error) {
	content := api.Content{Key: append([]byte(f.key), f.keyBase64...)}
	if cmd.Flag("event-time-ns").Changed {
		content.EventTime = new(api.Nanos(f.eventTime))
	}
	var err error
	content.Metadata, err = f.metadata.entries()
	return content, err
}

func (f *writeFlags) readPayload(in io.Reader) ([]byte, error) {
	if f.payloadFile != "" {
		file, err := os.Open(f.payloadFile)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	} else if !f.payloadStdin {
		return append([]byte(f.payload), f.payloadBase64...), nil
	}
	payload, err := io.ReadAll(io.LimitReader(in, api.MaxRecordBytes+1))
	if len(payload) > api.MaxRecordBytes {
		return nil, fmt.Errorf(
			"the payload is over the limit of %d bytes; split it, or use --lines for a record a line",
			api.MaxRecordBytes)
	}
	return payload, err
}

func (f *writeFlags) writeOne(cmd *cobra.Command, c *client.Client) error {
	if f.lineFormat != (lineFormat{}) {
		return errors.New("--key-field, --time-field, --time-unit and --zone go with --lines")
	}
	content, err := f.content(cmd)
	if err != nil {
		return err
	}
	if len(content.Key) == 0 {
		return errors.New("the record needs a key, which decides what stays in order; add --key or --key-base64")
	}
	content.Payload, err = program.Interruptible(cmd.Context(), func() ([]byte, error) {
		return f.readPayload(cmd.InOrStdin())
	})
	if err != nil {
		return err
	}
	id, err := parseRequestID(f.requestID)
	if err != nil {
		return err
	}

	var result api.AppendResult
	if f.writer != "" {
		record := api.WriterAppend{RequestID: id, Writer: f.writer, SessionEpoch: f.sessionEpoch, Content: content}
		result, err = c.Append(cmd.Context(), record)
	} else {
		result, err = c.AppendToFeed(cmd.Context(), api.FeedAppend{RequestID: id, Feed: f.feed, Content: content})
	}
	if errors.Is(err, api.Unknown) {
		return fmt.Errorf(
			"%w\nThe record may have been written. To settle that, repeat the command with --request-id %s", err, id)
	}
	if err != nil {
		return err
	}
	return render.JSON(cmd.OutOrStdout(), result)
}
