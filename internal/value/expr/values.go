package expr

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// A value is one of cel-go's null, bool, string, bytes, timestamp, duration, optional and type, or one of these:
//
//	a number   types.Int, numeral or decimal
//	a list     *list
//	a map      *object

var null ref.Val = types.NullValue

// opaque makes a ref.Val of a value that cel-go's functions may carry, but never look into.
type opaque struct{}

var errOpaque = errors.New("the function does not take such a value")

func (opaque) ConvertToNative(reflect.Type) (any, error) { return nil, errOpaque }
func (opaque) ConvertToType(ref.Type) ref.Val            { return types.WrapErr(errOpaque) }
func (opaque) Equal(ref.Val) ref.Val                     { return types.WrapErr(errOpaque) }
func (opaque) Value() any                                { return nil }

// numeral is a number as JSON wrote it. It is read only when it is computed with, so it may be past scalar's bounds.
type numeral struct {
	opaque
	text string
}

// decimal is a number that is no types.Int.
type decimal struct {
	opaque
	n scalar.Number
}

// unread is where an array or an object came from, if that is JSON. It is decoded when it is first looked into.
type unread struct {
	json    string
	depth   int32
	pending bool
}

type list struct {
	opaque
	unread
	items []ref.Val
}

// object is a map whose members keep their order. Its keys go by their spelling, so 7, 7.0 and "7" are one key.
type object struct {
	opaque
	unread
	members []member
	// places finds the members of an object that has more than fewMembers.
	places map[string]int32
}

const fewMembers = 16

type member struct {
	name string
	// key is what an expression gave as the name. It is nil for one from JSON.
	key   ref.Val
	value ref.Val
}

func (numeral) Type() ref.Type { return numberType }
func (decimal) Type() ref.Type { return numberType }
func (*list) Type() ref.Type   { return types.ListType }
func (*object) Type() ref.Type { return types.MapType }

// place is where a member lies, or -1.
func (o *object) place(name string) int {
	if o.places != nil {
		return int(o.places[name]) - 1
	}
	return slices.IndexFunc(o.members, func(m member) bool { return m.name == name })
}

// set adds a member, or replaces the one of its name.
func (o *object) set(m member) (replaced bool) {
	if at := o.place(m.name); at >= 0 {
		o.members[at] = m
		return true
	}
	o.members = append(o.members, m)
	if len(o.members) > fewMembers {
		if o.places == nil {
			o.places = map[string]int32{}
		}
		for at := len(o.places); at < len(o.members); at++ {
			o.places[o.members[at].name] = int32(at + 1)
		}
	}
	return false
}

func isNull(v ref.Val) bool {
	_, is := v.(types.Null)
	return is
}

// unwrap is an optional's value, or null if it has none. Any other value stays as it is.
func unwrap(v ref.Val) ref.Val {
	switch optional, ok := v.(*types.Optional); {
	case !ok:
		return v
	case optional.HasValue():
		return unwrap(optional.GetValue())
	default:
		return null
	}
}

// wrap makes an optional, which has no value for null.
func wrap(v ref.Val) ref.Val {
	if isNull(v) {
		return types.OptionalNone
	}
	return types.OptionalOf(v)
}

func typeName(v ref.Val) string {
	switch {
	case isNumber(v):
		return "number"
	case isNull(v):
		return "null"
	default:
		return strings.ToLower(strings.TrimPrefix(v.Type().TypeName(), "google.protobuf."))
	}
}

// mismatch is the error for values of the wrong types.
func mismatch(what string, args ...ref.Val) error {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = typeName(arg)
	}
	remedy := "test the value with type() first"
	if slices.Contains(names, "string") {
		remedy = "read text with number() or timestamp(), or make it with string()"
	}
	return fmt.Errorf("%s does not take (%s); %s", what, strings.Join(names, ", "), remedy)
}
