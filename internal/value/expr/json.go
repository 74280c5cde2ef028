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

const (
	// An array or object of more than maxEagerBytes is decoded only once an expression reads it, and so is any other
	// once maxEagerBuiltBytes have been built of the record. Until then it takes deferredBytes.
	maxEagerBytes      = 64 << 10
	maxEagerBuiltBytes = 4 << 20
	deferredBytes      = 128
	// maxDecodedBytes bounds what is built of one record, at valueBytes a value and objectBytes more an object.
	maxDecodedBytes = 192 << 20
	valueBytes      = 64
	objectBytes     = 384
)

var errTooManyValues = fmt.Errorf("it reads more of the JSON's values than fit in %d bytes", maxDecodedBytes)

// MemoryBytes is the most that expressions build of a record of the given size.
func MemoryBytes(recordBytes int) int {
	const shortestObject = len("{},")
	return 2*recordBytes + min(recordBytes/shortestObject*(deferredBytes+valueBytes+objectBytes), maxDecodedBytes)
}

// decoder makes the values of one record's JSON, and counts their memory. It is a types.Adapter.
type decoder struct {
	bytes int
	// encoding says that a result is being written out, which is done with each small value before it reads the next.
	encoding bool
}

func (d *decoder) exhausted() bool { return d.bytes > maxDecodedBytes }

// deferred is an array or object whose value is nil until it has been read.
type deferred struct {
	text  gjson.Result
	depth int
	value ref.Val
}

// child is a ref.Val, or else a *deferred.
func (d *decoder) child(value gjson.Result, depth int) any {
	if value.Type == gjson.JSON && (len(value.Raw) > maxEagerBytes || d.bytes > maxEagerBuiltBytes) {
		d.bytes += deferredBytes
		return &deferred{text: value, depth: depth}
	}
	return d.fromJSON(value, depth)
}

// NativeToValue is how CEL reads an item or a member.
func (d *decoder) NativeToValue(child any) ref.Val {
	later, ok := child.(*deferred)
	switch {
	case !ok:
		return types.DefaultTypeAdapter.NativeToValue(child)
	case later.value != nil:
	case d.encoding && len(later.text.Raw) <= maxEagerBytes:
		return new(decoder).fromJSON(later.text, later.depth)
	default:
		later.value = d.fromJSON(later.text, later.depth)
	}
	return later.value
}

// fromJSON keeps whole numbers as integers, where a double would round them.
func (d *decoder) fromJSON(value gjson.Result, depth int) ref.Val {
	d.bytes += valueBytes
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
		var items []any
		for _, item := range value.ForEach {
			if d.exhausted() {
				return types.WrapErr(errTooManyValues)
			}
			items = append(items, d.child(item, depth+1))
		}
		return types.NewDynamicList(d, items)
	}
	d.bytes += objectBytes
	members := map[string]any{}
	for name, member := range value.ForEach {
		if d.exhausted() {
			return types.WrapErr(errTooManyValues)
		}
		d.bytes += valueBytes
		members[name.Str] = d.child(member, depth+1)
	}
	return types.NewStringInterfaceMap(d, members)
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
	keyOf := map[string]ref.Val{}
	for keys := object.Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		keyOf[fmt.Sprint(key.Value())] = key
	}
	to = append(to, '{')
	for _, name := range slices.Sorted(maps.Keys(keyOf)) {
		to, err = appendJSON(to, types.String(name))
		if err != nil {
			return nil, err
		}
		to, err = appendJSON(append(to, ':'), object.Get(keyOf[name]))
		if err != nil {
			return nil, err
		}
		to = append(to, ',')
	}
	return append(bytes.TrimSuffix(to, []byte{','}), '}'), nil
}
