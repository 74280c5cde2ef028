package expr

import (
	"bytes"
	"encoding/json"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Scope is what an expression sees of one record. Each payload is decoded when it is first needed.
type Scope struct {
	api.Content
	Event, Ingest api.Nanos
	// Row is the payload of the row that was looked up, if one Matched.
	Row     []byte
	Matched bool
	// Item is the element of EACH that an output is being made for.
	Item Item

	payload, row ref.Val
	decoder      decoder
}

// Parent implements cel.Activation.
func (*Scope) Parent() cel.Activation { return nil }

// ResolveName implements cel.Activation.
func (s *Scope) ResolveName(name string) (any, bool) {
	switch name {
	case "key":
		return types.String(s.Key), true
	case "payload":
		return s.decoded(&s.payload, name, s.Payload), true
	case "raw":
		return types.Bytes(s.Payload), true
	case "metadata":
		metadata := make(map[string]string, len(s.Metadata))
		for name, value := range s.Metadata {
			metadata[name] = string(value)
		}
		return metadata, true
	case "event_time":
		return s.Event.Time(), true
	case "ingest_time":
		return s.Ingest.Time(), true
	case "item":
		return s.Item.value, s.Item.value != nil
	case "matched":
		return types.Bool(s.Matched), true
	case "row_raw":
		return types.Bytes(s.Row), true
	case "row":
		if !s.Matched {
			return types.NullValue, true
		}
		return s.decoded(&s.row, name, s.Row), true
	}
	return nil, false
}

// decoded parses a payload as JSON, once.
func (s *Scope) decoded(cache *ref.Val, name string, data []byte) ref.Val {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	switch {
	case *cache != nil:
	case json.Valid(data):
		*cache = s.decoder.fromJSON(gjson.ParseBytes(data), 0)
	default:
		*cache = types.NewErr("the %s is not JSON", name)
	}
	return *cache
}
