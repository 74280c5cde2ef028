package cli

import (
	"bufio"
	"fmt"

	"github.com/mattn/go-runewidth"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// recordFormat writes one record and a newline. The buffer keeps any error.
type recordFormat func(out *bufio.Writer, record api.Record) error

func rawPayload(out *bufio.Writer, record api.Record) error {
	_, _ = out.Write(record.Payload)
	return out.WriteByte('\n')
}

// printablePayload is rawPayload for a terminal, which would obey the control characters in a payload.
func printablePayload(out *bufio.Writer, record api.Record) error {
	_, _ = out.WriteString(program.Printable(string(record.Payload)))
	return out.WriteByte('\n')
}

func jsonLine(out *bufio.Writer, record api.Record) error {
	if record.Metadata == nil {
		record.Metadata = map[string][]byte{}
	}
	return render.JSONLine(out, record)
}

// maxKeyWidth keeps one long key from pushing all later payloads off the screen.
const maxKeyWidth = 40

// recordRows shows the event time, key and payload. Rows may come for ever, so the
// key's column widens as they do.
func recordRows() recordFormat {
	width := 0
	return func(out *bufio.Writer, record api.Record) error {
		key := render.Bytes(record.Key)
		width = max(width, min(runewidth.StringWidth(key), maxKeyWidth))
		at := record.EventTime.Time().Format("2006-01-02T15:04:05.000Z")
		_, err := fmt.Fprintf(out, "%s  %s  %s\n", at, runewidth.FillRight(key, width), render.Bytes(record.Payload))
		return err
	}
}
