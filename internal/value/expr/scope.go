package expr

import (
	"errors"
	"maps"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Scope is what expressions see of one record. It keeps what they have decoded and spent, so each record needs a new
// one. It belongs to one goroutine.
type Scope struct {
	api.Content
	Event, Ingest api.Nanos
	// Columns are those of the table whose row the payload is, if it is one.
	Columns []api.Column
	// Row is the payload of the row that was looked up, if one Matched.
	Row     []byte
	Matched bool
	// Item is the element of EACH that an output is being made for.
	Item Item

	key          ref.Val
	payload, row document
	metadata     *object
	// locals are the variables of the macros that are running.
	locals       []ref.Val
	decodedBytes int
	spent, limit work
}

// document is a payload, which is parsed when it is first needed.
type document struct {
	parsed bool
	// value is nil if it is not JSON.
	value ref.Val
}

var (
	errPayloadNotJSON = errors.New("the payload is not JSON; its bytes are in raw")
	errRowNotJSON     = errors.New("the row is not JSON; its bytes are in row_raw")
)

var variables = map[string]node{
	"key":         func(s *Scope) (ref.Val, error) { return s.keyValue(), nil },
	"payload":     func(s *Scope) (ref.Val, error) { return s.parsed(&s.payload, s.Payload, errPayloadNotJSON) },
	"raw":         func(s *Scope) (ref.Val, error) { return types.Bytes(s.Payload), nil },
	"metadata":    func(s *Scope) (ref.Val, error) { return s.metadataObject(), nil },
	"event_time":  func(s *Scope) (ref.Val, error) { return types.Timestamp{Time: s.Event.Time()}, nil },
	"ingest_time": func(s *Scope) (ref.Val, error) { return types.Timestamp{Time: s.Ingest.Time()}, nil },
	"item": func(s *Scope) (ref.Val, error) {
		if s.Item.value == nil {
			return null, nil
		}
		return s.Item.value, nil
	},
	"matched": func(s *Scope) (ref.Val, error) { return types.Bool(s.Matched), nil },
	"row_raw": func(s *Scope) (ref.Val, error) { return types.Bytes(s.Row), nil },
	"row": func(s *Scope) (ref.Val, error) {
		if !s.Matched {
			return null, nil
		}
		return s.parsed(&s.row, s.Row, errRowNotJSON)
	},
}

func (s *Scope) keyValue() ref.Val {
	if s.key == nil {
		s.key = types.String(s.Key)
	}
	return s.key
}

func (s *Scope) parsed(d *document, data []byte, notJSON error) (ref.Val, error) {
	if !d.parsed {
		d.value, d.parsed = s.decode(data), true
	}
	if d.value == nil {
		return nil, notJSON
	}
	return d.value, nil
}

func (s *Scope) metadataObject() *object {
	if s.metadata == nil {
		s.metadata = new(object)
		for _, name := range slices.Sorted(maps.Keys(s.Metadata)) {
			s.metadata.set(member{name: name, value: types.String(s.Metadata[name])})
		}
	}
	return s.metadata
}
