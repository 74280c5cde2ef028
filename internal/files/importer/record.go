package importer

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/files/tabular/cell"
	"github.com/whitewater-go/whitewater/internal/value/units"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// shaper makes payloads of the rows of one kind of file. It learns from every row, settles, and only then makes any.
type shaper interface {
	learn(tabular.Row) error
	// settle fails if the rows leave open what they mean.
	settle() (remarks []string, _ error)
	// mayFail reports whether payload may refuse a row that learn took.
	mayFail() bool
	columns() []cell.Column
	// parts finds what a row says of its record besides the members of its payload.
	parts(tabular.Row, *parts) error
	payload(to []byte, row tabular.Row) ([]byte, error)
}

type parts [tabular.Parts]field

type field struct {
	text    string
	present bool
}

// Record is what a row becomes. Its bytes are valid until the next is made.
type Record struct {
	Row tabular.Row
	// Number counts the file's rows from 1, bad ones too.
	Number int64
	// Key is empty if the row has none.
	Key, Payload []byte
	Metadata     map[string][]byte
	// Time is zero if the row has none.
	Time    time.Time
	Deleted bool
}

// maker makes Records of rows.
type maker struct {
	Options
	shaper
	parts  parts
	record Record
}

// begin gives the Record all but a payload of members. So it needs nothing that the shaper has yet to learn.
func (m *maker) begin(row tabular.Row, number int64) error {
	r := &m.record
	*r = Record{Row: row, Number: number, Key: r.Key[:0], Payload: r.Payload[:0]}
	m.parts = parts{}
	if err := m.shaper.parts(row, &m.parts); err != nil {
		return err
	}
	err := cmp.Or(m.require(tabular.Key, m.KeyField, "key"), m.require(tabular.Time, m.TimeField, "time"))
	if err != nil {
		return err
	}
	for part := range tabular.Parts {
		if !m.parts[part].present {
			continue
		}
		if err := m.set(part, m.parts[part].text); err != nil {
			return row.Bad(m.columnOf(part), err)
		}
	}
	if m.Key != "" {
		r.Key = append(r.Key[:0], m.Key...)
	}
	return nil
}

func (m *maker) require(part tabular.Part, column, what string) error {
	if column == "" || m.parts[part].present {
		return nil
	}
	return m.record.Row.Bad(column, fmt.Errorf("it is empty, and the row needs it for its %s", what))
}

func (m *maker) columnOf(part tabular.Part) string {
	if part == tabular.Time {
		return cmp.Or(m.TimeField, part.Column())
	}
	return part.Column()
}

func (m *maker) set(part tabular.Part, text string) (err error) {
	r := &m.record
	switch part {
	case tabular.Key:
		r.Key = append(r.Key, text...)
	case tabular.KeyBase64:
		if len(r.Key) == 0 {
			r.Key, err = base64.StdEncoding.AppendDecode(r.Key, []byte(text))
		}
	case tabular.Time:
		if r.Time, err = m.Clock.Read(text, r.Row.Place); err == nil {
			_, err = units.NanosOf(r.Time)
		}
	case tabular.Deleted:
		if r.Deleted, err = strconv.ParseBool(text); err != nil {
			err = fmt.Errorf("%.60q is neither true nor false", text)
		}
	case tabular.Metadata, tabular.MetadataBase64:
		r.Metadata, err = parseMetadata(text, part == tabular.MetadataBase64)
	case tabular.Payload:
		r.Payload = append(r.Payload, text...)
	default:
		r.Payload, err = base64.StdEncoding.AppendDecode(r.Payload[:0], []byte(text))
	}
	return err
}

func parseMetadata(object string, inBase64 bool) (map[string][]byte, error) {
	var texts map[string]string
	if json.Unmarshal([]byte(object), &texts) != nil {
		return nil, errors.New("it is not a JSON object of strings")
	}
	entries := map[string][]byte{}
	for name, text := range texts {
		value, err := []byte(text), error(nil)
		if inBase64 {
			value, err = base64.StdEncoding.DecodeString(text)
		}
		if err != nil {
			return nil, err
		}
		entries[name] = value
	}
	return entries, nil
}

// make is for when the shaper has settled.
func (m *maker) make(row tabular.Row, number int64) (_ *Record, err error) {
	r := &m.record
	if err := m.begin(row, number); err != nil {
		return nil, err
	}
	if !m.parts[tabular.Payload].present && !m.parts[tabular.PayloadBase64].present {
		if r.Payload, err = m.payload(r.Payload, row); err != nil {
			return nil, err
		}
		if r.Deleted && isAllNull(r.Payload) {
			r.Payload = r.Payload[:0]
		}
	}
	if r.Deleted {
		if r.Metadata == nil {
			r.Metadata = map[string][]byte{}
		}
		r.Metadata[api.Tombstone] = []byte("true")
	}
	return r, nil
}

func isAllNull(object []byte) bool {
	for _, value := range gjson.ParseBytes(object).ForEach {
		if value.Type != gjson.Null {
			return false
		}
	}
	return true
}
