package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/value/jsonsize"
)

const (
	// maxDepth bounds the nesting that is decoded, since each level is scanned once more.
	maxDepth = 64
	// maxDecodedBytes bounds what is built of one record, which is counted as jsonsize does.
	maxDecodedBytes = 192 << 20
	// unreadBytes is what an array or an object takes until it is looked into.
	unreadBytes = 128
)

var (
	errTooManyValues = fmt.Errorf("it reads more of the JSON's values than fit in %d bytes", maxDecodedBytes)
	errTooDeep       = fmt.Errorf("it reads JSON that is nested over %d deep", maxDepth)
)

// MemoryBytes is the most that expressions build of a record of the given size.
func MemoryBytes(recordBytes int) int {
	const shortestObject, itsBytes = len("{},"), unreadBytes + jsonsize.ValueBytes + jsonsize.ObjectBytes
	return 2*recordBytes + min(recordBytes/shortestObject*itsBytes, maxDecodedBytes)
}

// decode gives nil for what is not JSON.
func (s *Scope) decode(data []byte) ref.Val {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !json.Valid(data) {
		return nil
	}
	return s.fromJSON(gjson.ParseBytes(data), 0)
}

func (s *Scope) build(size int) {
	s.decodedBytes += size
	if s.decodedBytes > maxDecodedBytes {
		panic(stop{errTooManyValues})
	}
}

func (s *Scope) fromJSON(value gjson.Result, depth int32) ref.Val {
	if value.Type == gjson.JSON {
		s.build(unreadBytes)
		source := unread{json: value.Raw, depth: depth, pending: true}
		if value.IsArray() {
			return &list{unread: source}
		}
		return &object{unread: source}
	}
	s.build(jsonsize.ValueBytes)
	switch value.Type {
	case gjson.String:
		return types.String(stringOf(value))
	case gjson.Number:
		return writtenNumber(value.Raw)
	case gjson.Null:
		return null
	default:
		return types.Bool(value.Bool())
	}
}

// open begins to decode an array or an object.
func (s *Scope) open(source unread) gjson.Result {
	if source.depth == maxDepth {
		panic(stop{errTooDeep})
	}
	s.build(jsonsize.ValueBytes)
	return gjson.Result{Type: gjson.JSON, Raw: source.json}
}

// items are a list's elements, which the caller must not change.
func (s *Scope) items(l *list) []ref.Val {
	if l.pending {
		var items []ref.Val
		for _, item := range s.open(l.unread).ForEach {
			items = append(items, s.fromJSON(item, l.depth+1))
		}
		l.items, l.pending = items, false
	}
	return l.items
}

// read gives the object with its members decoded. Of two with one name, the last counts.
func (s *Scope) read(o *object) *object {
	if o.pending {
		s.build(jsonsize.ObjectBytes)
		const usualMembers = 6
		o.members, o.places = make([]member, 0, usualMembers), nil
		for name, value := range s.open(o.unread).ForEach {
			s.build(jsonsize.ValueBytes)
			o.set(member{name: stringOf(name), value: s.fromJSON(value, o.depth+1)})
		}
		o.pending = false
	}
	return o
}

// escapePattern matches a pair of surrogates, one alone, or any other escape's beginning.
var escapePattern = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.`)

// stringOf keeps a lone surrogate apart from every other, as three bytes that are not UTF-8. gjson gives U+FFFD.
func stringOf(value gjson.Result) string {
	if len(value.Raw) == len(value.Str)+len(`""`) || !strings.Contains(value.Str, "\uFFFD") {
		return value.Str
	}
	return gjson.Parse(escapePattern.ReplaceAllStringFunc(value.Raw, func(escape string) string {
		if len(escape) != len(`\ud800`) {
			return escape
		}
		code, _ := strconv.ParseUint(escape[2:], 16, 16) // the JSON is valid
		return string([]byte{0xED, 0x80 | byte(code>>6&0x3F), 0x80 | byte(code&0x3F)})
	})).Str
}
