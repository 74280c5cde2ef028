// Package schema refuses records that break the enforced schema of their Feed.
//
// The package touches no clock, disk or socket: a JSON Schema cannot refer to a file or a URL.
package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/santhosh-tekuri/jsonschema/v6"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxCompiled definitions are kept. Past it, all are forgotten and compiled again as needed.
const maxCompiled = 4096

// Checker is safe for concurrent use. The zero Checker is ready.
type Checker struct {
	mu       sync.Mutex
	compiled map[string]*jsonschema.Schema
}

// CheckSchema refuses a Schema that asks for what cannot be enforced.
func CheckSchema(schema api.Schema) error {
	for _, side := range []*api.Declaration{schema.Key, schema.Value} {
		if enforced(side) && side.Format == api.FormatJSONSchema {
			if _, err := compile(side.Definition); err != nil {
				return err
			}
		}
	}
	return nil
}

func enforced(side *api.Declaration) bool { return side != nil && side.Enforced }

func compile(definition string) (schema *jsonschema.Schema, err error) {
	const location = "whitewater:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // the default one reads local files
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(definition))
	if err == nil {
		err = cmp.Or(checkNumbers([]byte(definition)), compiler.AddResource(location, document))
	}
	if err == nil {
		schema, err = compiler.Compile(location)
	}
	if err != nil {
		return nil, api.Disallow("the definition is not a JSON Schema: %.300s", oneLine(err)).
			WithRemedy("correct it, and keep what it refers to inside it, under $defs")
	}
	return schema, nil
}

// checkNumbers bounds those of valid JSON. The library works each one out in full, which for
// the nine bytes of 1e999999 takes tens of milliseconds.
func checkNumbers(text []byte) error {
	const maxDigits, maxExponentDigits = 1000, 3
	for tokens := fastjson.NewTokenizer(text); tokens.Next(); {
		if tokens.Kind().Class() != fastjson.Num {
			continue
		}
		e := bytes.IndexAny(tokens.Value, "eE")
		hugeExponent := e >= 0 && len(bytes.TrimLeft(tokens.Value[e+1:], "+-0")) > maxExponentDigits
		if len(tokens.Value) > maxDigits || hugeExponent {
			return fmt.Errorf("the number %.20s is too large or too fine to compare", tokens.Value)
		}
	}
	return nil
}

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
	if record := (extract.Record{Content: content}); err == nil && !record.IsTombstone() {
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
	err = schema.Validate(document)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		for len(invalid.Causes) == 1 {
			invalid = invalid.Causes[0]
		}
		return errors.New(oneLine(invalid))
	}
	return err
}

func (c *Checker) schema(definition string) (*jsonschema.Schema, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if schema, ok := c.compiled[definition]; ok {
		return schema, nil
	}
	schema, err := compile(definition)
	if err != nil {
		return nil, err
	}
	if c.compiled == nil || len(c.compiled) == maxCompiled {
		c.compiled = map[string]*jsonschema.Schema{}
	}
	c.compiled[definition] = schema
	return schema, nil
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
