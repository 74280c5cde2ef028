package exporter

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// objects makes each record one JSON object on one line: the members of its payload, and then its tabular.Parts.
type objects struct {
	Options
	// found marks those of the Columns that some record has had.
	found []bool
	// members are those of the object that is being cut down to them.
	members map[string]gjson.Result
	// ownKeys says that a record has had a key which wwctl did not make up.
	ownKeys bool
	// sharedKeys counts the records whose tabular.SharedKey was left out before that.
	sharedKeys       int64
	compact          bytes.Buffer
	whole, projected []byte
}

// of is valid until the next call.
func (o *objects) of(record api.Record) []byte {
	deleted := extract.IsTombstone(record.Metadata)
	object, spread := o.open(record.Payload)
	keyIsColumns := o.Table != nil && len(o.Table.PrimaryKey) > 0
	if !keyIsColumns && (deleted || !o.isMadeUp(record.Key)) || o.asks(tabular.Key) {
		object = appendBytes(object, tabular.Key, tabular.KeyBase64, record.Key)
	} else if !keyIsColumns && string(record.Key) == tabular.SharedKey {
		o.sharedKeys++
	}
	if record.EventTime != record.IngestTime || o.asks(tabular.Time) && record.IngestTime != 0 {
		at := record.EventTime.Time().UTC().Format(time.RFC3339Nano)
		object = tabular.AppendText(tabular.AppendName(object, tabular.Time.Column()), at)
	}
	metadata := record.Metadata
	if deleted {
		object = append(tabular.AppendName(object, tabular.Deleted.Column()), "true"...)
		metadata = maps.Clone(metadata)
		delete(metadata, api.Tombstone)
	}
	if len(metadata) > 0 {
		object = appendMetadata(object, metadata)
	}
	if !spread && (!deleted || len(record.Payload) > 0) {
		object = appendBytes(object, tabular.Payload, tabular.PayloadBase64, record.Payload)
	}
	object = append(object, '}')
	o.whole = object
	return o.project(object, deleted)
}

// isMadeUp reports whether a key is wwctl's. Among keys of the user's own, tabular.SharedKey is a word like any other.
func (o *objects) isMadeUp(key []byte) bool {
	if string(key) == tabular.SharedKey {
		return !o.Keyed && !o.ownKeys
	}
	madeUp := tabular.IsRowKey(key)
	o.ownKeys = o.ownKeys || !madeUp
	return madeUp
}

// remarks tell of keys that were left out as wwctl's, and that later records have shown may be the user's.
func (o *objects) remarks() []string {
	if !o.ownKeys || o.sharedKeys == 0 || len(o.Columns) > 0 {
		return nil
	}
	return []string{fmt.Sprintf("the key %q was taken for wwctl's own, and left out of %d of the rows; "+
		"to keep it, name %s in --columns", tabular.SharedKey, o.sharedKeys, tabular.Key.Column())}
}

func (o *objects) asks(part tabular.Part) bool { return slices.Contains(o.Columns, part.Column()) }

// open begins an object with the members of a payload, if it has some and none could be taken for a Part.
func (o *objects) open(payload []byte) (_ []byte, spread bool) {
	o.compact.Reset()
	spread = utf8.Valid(payload) && json.Compact(&o.compact, payload) == nil
	object := o.compact.Bytes()
	if !spread || !bytes.HasPrefix(object, []byte(`{"`)) || hasPart(object) {
		return append(o.whole[:0], '{'), false
	}
	return append(o.whole[:0], object[:len(object)-1]...), true
}

func hasPart(object []byte) bool {
	if !bytes.Contains(object, []byte(tabular.PartPrefix)) && !bytes.Contains(object, []byte(`\u`)) {
		return false
	}
	for name := range gjson.ParseBytes(object).ForEach {
		if _, isPart := tabular.PartOf(name.Str); isPart {
			return true
		}
	}
	return false
}

// isText reports whether bytes come back from any format as they were. Readers of CSV change a carriage return.
func isText(data []byte) bool { return utf8.Valid(data) && !bytes.ContainsAny(data, "\x00\r") }

func appendBytes(object []byte, asText, asBase64 tabular.Part, data []byte) []byte {
	if isText(data) {
		return tabular.AppendText(tabular.AppendName(object, asText.Column()), string(data))
	}
	return tabular.AppendText(tabular.AppendName(object, asBase64.Column()), base64.StdEncoding.EncodeToString(data))
}

func appendMetadata(object []byte, metadata map[string][]byte) []byte {
	part, spell := tabular.Metadata, func(value []byte) string { return string(value) }
	for _, value := range metadata {
		if !utf8.Valid(value) {
			part, spell = tabular.MetadataBase64, base64.StdEncoding.EncodeToString
		}
	}
	object = append(tabular.AppendName(object, part.Column()), '{')
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		object = tabular.AppendText(tabular.AppendName(object, name), spell(metadata[name]))
	}
	return append(object, '}')
}

// project cuts an object down to the Columns, if any were asked for. A tombstone keeps its mark, or it would pass for a
// row.
func (o *objects) project(object []byte, deleted bool) []byte {
	if len(o.Columns) == 0 {
		return object
	}
	clear(o.members)
	for name, value := range gjson.ParseBytes(object).ForEach {
		o.members[name.Str] = value
	}
	cut := o.projected[:0]
	cut = append(cut, '{')
	for i, column := range o.Columns {
		value := o.members[column]
		if !value.Exists() {
			value = extract.At(object, column)
		}
		o.found[i] = o.found[i] || value.Exists()
		cut = append(tabular.AppendName(cut, column), cmp.Or(value.Raw, "null")...)
	}
	if deleted && !o.asks(tabular.Deleted) {
		cut = append(tabular.AppendName(cut, tabular.Deleted.Column()), "true"...)
	}
	cut = append(cut, '}')
	o.projected = cut
	return cut
}
