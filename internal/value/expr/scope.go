package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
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

	payload, row ref.Val
}

// Parent implements cel.Activation.
func (*Scope) Parent() cel.Activation { return nil }

// ResolveName implements cel.Activation.
func (s *Scope) ResolveName(name string) (any, bool) {
	switch name {
	case "key":
		return types.String(s.Key), true
	case "payload":
		return decoded(&s.payload, name, s.Payload), true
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
	case "matched":
		return types.Bool(s.Matched), true
	case "row_raw":
		return types.Bytes(s.Row), true
	case "row":
		if !s.Matched {
			return types.NullValue, true
		}
		return decoded(&s.row, name, s.Row), true
	}
	return nil, false
}

func decoded(cache *ref.Val, name string, data []byte) ref.Val {
	switch data = bytes.TrimPrefix(data, []byte("\uFEFF")); {
	case *cache != nil:
	case json.Valid(data):
		*cache = fromJSON(gjson.ParseBytes(data), 0)
	default:
		*cache = types.NewErr("the %s is not JSON", name)
	}
	return *cache
}

// maxDepth bounds the nesting that is decoded, since each level is scanned once more.
const maxDepth = 64

// fromJSON keeps whole numbers as integers, where a double would round them.
func fromJSON(value gjson.Result, depth int) ref.Val {
	switch {
	case value.Type == gjson.String:
		return types.String(value.Str)
	case value.IsBool():
		return types.Bool(value.Bool())
	case value.Type == gjson.Number:
		if n, err := strconv.ParseInt(value.Raw, 10, 64); err == nil {
			return types.Int(n)
		}
		return types.Double(value.Num)
	case value.Type == gjson.Null:
		return types.NullValue
	case depth == maxDepth:
		return types.NewErr("the JSON is nested over %d deep", maxDepth)
	case value.IsArray():
		var items []ref.Val
		for _, item := range value.ForEach {
			items = append(items, fromJSON(item, depth+1))
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	}
	members := map[string]any{}
	for name, member := range value.ForEach {
		members[name.Str] = fromJSON(member, depth+1)
	}
	return types.NewStringInterfaceMap(types.DefaultTypeAdapter, members)
}

// appendJSON writes members in order of name, so that equal values give equal bytes.
func appendJSON(to []byte, value ref.Val) (_ []byte, err error) {
	if len(to) > api.MaxRecordBytes {
		return nil, fmt.Errorf("its result is over %d bytes", api.MaxRecordBytes)
	}
	switch v := value.(type) {
	case types.Null:
		return append(to, "null"...), nil
	case types.Bool, types.Int, types.Uint, types.Double, types.String, types.Bytes, types.Timestamp:
		text, err := json.Marshal(v.Value())
		return append(to, text...), err
	case types.Duration:
		return appendJSON(to, v.ConvertToType(types.StringType))
	case *types.Err:
		return nil, v
	case traits.Mapper:
		return appendObject(to, v)
	case traits.Lister:
		to = append(to, '[')
		for items := v.Iterator(); err == nil && items.HasNext() == types.True; {
			to, err = appendJSON(to, items.Next())
			to = append(to, ',')
		}
		return append(bytes.TrimSuffix(to, []byte{','}), ']'), err
	}
	return nil, fmt.Errorf("JSON has no %s", value.Type().TypeName())
}

func appendObject(to []byte, object traits.Mapper) (_ []byte, err error) {
	members := map[string]ref.Val{}
	for keys := object.Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		members[fmt.Sprint(key.Value())] = object.Get(key)
	}
	to = append(to, '{')
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if to, err = appendJSON(to, types.String(name)); err == nil {
			to, err = appendJSON(append(to, ':'), members[name])
		}
		if err != nil {
			return nil, err
		}
		to = append(to, ',')
	}
	return append(bytes.TrimSuffix(to, []byte{','}), '}'), nil
}
