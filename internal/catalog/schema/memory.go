package schema

import (
	"bytes"

	"github.com/google/uuid"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// A decoded value or name takes valueBytes besides its text, and an object objectBytes more.
	valueBytes  = 64
	objectBytes = 384
	// Up to so much is not worth telling the marks inside strings from the others.
	roughBytes = 256 << 10
	// A text that is nested past maxJSONDepth is not valid, and so is never decoded.
	maxJSONDepth = 10_000
)

// BatchBytes is the memory that Checker.Batch needs, which judges one record at a time.
func BatchBytes(state catalog.State, feedID uuid.UUID, records batch.Batch) (most int) {
	if state.Schemas.Len() == 0 {
		return 0
	}
	feed, _ := state.Feeds.Get(feedID)
	schema := state.EffectiveSchema(feed)
	if !Decodes(schema) {
		return 0
	}
	for i := range records.Len() {
		most = max(most, RecordBytes(*schema, records.Content(i)))
	}
	return most
}

// RecordBytes is the memory that Checker.Record needs.
func RecordBytes(schema api.Schema, content api.Content) (most int) {
	if decodes(schema.Key) {
		most = decodedBytes(content.Key)
	}
	if decodes(schema.Value) {
		most = max(most, decodedBytes(content.Payload))
	}
	return most
}

// Decodes reports whether a check against the schema, which may be nil, builds a record's values.
func Decodes(schema *api.Schema) bool {
	return schema != nil && (decodes(schema.Key) || decodes(schema.Value))
}

func decodes(side *api.Declaration) bool {
	return enforced(side) && side.Format == api.FormatJSONSchema
}

// decodedBytes counts a text's values without building any. The text need not be valid.
func decodedBytes(text []byte) int {
	count := func(mark byte) int { return bytes.Count(text, []byte{mark}) }
	objects := count('{')
	built := valueBytes*(1+count(',')+count(':')+count('[')+objects) + objectBytes*objects
	if built <= roughBytes {
		return len(text) + built
	}
	built = valueBytes
	for tokens := fastjson.NewTokenizer(text); tokens.Next() && tokens.Depth <= maxJSONDepth; {
		switch tokens.Delim {
		case '{':
			built += valueBytes + objectBytes
		case '[', ',', ':':
			built += valueBytes
		}
	}
	return len(text) + built
}
