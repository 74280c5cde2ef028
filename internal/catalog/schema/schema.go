// Package schema refuses records that break the enforced schema of their Feed.
//
// The package touches no clock, disk or socket: a JSON Schema cannot refer to a file or a URL.
package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// So many definitions are kept, of so much text and patterns. Past either, all are forgotten and compiled again
// as needed.
const (
	maxCompiled     = 4096
	maxCompiledSize = 8 << 20
)

// Checker is safe for concurrent use. The zero Checker is ready.
type Checker struct {
	mu       sync.Mutex
	compiled map[string]func() (compiled, error)
	size     atomic.Int64
}

// CheckSchema refuses a Schema that asks for what cannot be enforced.
func CheckSchema(schema api.Schema) error {
	for _, side := range []*api.Declaration{schema.Key, schema.Value} {
		if enforced(side) && side.Format == api.FormatJSONSchema {
			if _, err := compile(side.Definition, newDefinitions); err != nil {
				return err
			}
		}
	}
	return nil
}

func enforced(side *api.Declaration) bool { return side != nil && side.Enforced }

// Batch refuses the batch if any of its records breaks the Feed's schema.
func (c *Checker) Batch(state catalog.State, feedID uuid.UUID, records batch.Batch) error {
	if state.Schemas.Len() == 0 {
		return nil
	}
	feed, _ := state.Feeds.Get(feedID)
	schema := state.EffectiveSchema(feed)
	if schema == nil || !enforced(schema.Key) && !enforced(schema.Value) {
		return nil
	}
	for i := range records.Len() {
		if err := c.Record(*schema, records.Content(i)); err != nil {
			return api.AsError(err).WithRemedy("correct the record, or see the schema with DESCRIBE FEED %s", feed.Name)
		}
	}
	return nil
}

// Record refuses content that breaks the schema. A tombstone's payload is not judged.
func (c *Checker) Record(schema api.Schema, content api.Content) error {
	part := "key"
	err := c.side(schema.Key, content.Key)
	if err == nil && !extract.IsTombstone(content.Metadata) {
		part = "payload"
		err = c.side(schema.Value, content.Payload)
	}
	if err != nil {
		const cause = "the %s of the record with key %.80q breaks the Feed's schema: %.400s"
		return api.Errorf(api.SchemaViolation, cause, part, content.Key, err)
	}
	return nil
}

func (c *Checker) side(declared *api.Declaration, data []byte) error {
	switch {
	case !enforced(declared):
		return nil
	case !utf8.Valid(data):
		return errors.New("it is not UTF-8")
	case declared.Format == api.FormatText:
		return nil
	case !json.Valid(data):
		return errors.New("it is not JSON")
	case declared.Format == api.FormatJSON:
		return nil
	}
	schema, err := c.schema(declared.Definition)
	err = cmp.Or(err, checkNumbers(data))
	if err != nil {
		return err
	}
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(data)) // it is valid
	return newEvaluator(schema, len(data)).document(schema.root, document)
}

// schema compiles a definition once. Only those who need that one wait for it.
func (c *Checker) schema(definition string) (compiled, error) {
	c.mu.Lock()
	once, known := c.compiled[definition]
	if !known {
		if c.compiled == nil || len(c.compiled) == maxCompiled || c.size.Load() > maxCompiledSize {
			c.compiled = map[string]func() (compiled, error){}
			c.size.Store(0)
		}
		once = sync.OnceValues(func() (compiled, error) {
			schema, err := compile(definition, storedDefinitions)
			c.size.Add(int64(len(definition) + schema.patternSize))
			return schema, err
		})
		c.compiled[definition] = once
	}
	c.mu.Unlock()
	return once()
}
