package schema

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/value/jsonsize"
	"github.com/whitewater-go/whitewater/pkg/api"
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
		most = jsonsize.DecodedBytes(content.Key)
	}
	if decodes(schema.Value) {
		most = max(most, jsonsize.DecodedBytes(content.Payload))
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
