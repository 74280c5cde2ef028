package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/pkg/api"
)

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
		to, err = appendJSON(to, types.String(name))
		if err != nil {
			return nil, err
		}
		to, err = appendJSON(append(to, ':'), members[name])
		if err != nil {
			return nil, err
		}
		to = append(to, ',')
	}
	return append(bytes.TrimSuffix(to, []byte{','}), '}'), nil
}
