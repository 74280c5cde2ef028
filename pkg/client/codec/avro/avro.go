// Package avro is the codec for Apache Avro's binary encoding.
package avro

import (
	"fmt"
	"reflect"

	hamba "github.com/hamba/avro/v2"

	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// Codec encodes T by a schema in Avro's JSON form. Struct fields are matched by
// their `avro` tags. A record holds one datum and no schema, so its readers need
// the schema that it was written with.
//
// A number or a date that the schema's type cannot hold is an error, as is one that T's field cannot. A time only
// loses what is finer than its type's unit.
func Codec[T any](schema string) (codec.Codec[T], error) {
	// The library's shared cache would mix up two versions of one named type.
	parsed, err := hamba.ParseWithCache(schema, "", &hamba.SchemaCache{})
	if err != nil {
		return nil, fmt.Errorf("reading the Avro schema: %w", err)
	}
	// This lifts the library's limit of 1 MiB a string, since checkDatum has held each length to the record's.
	config := hamba.Config{MaxByteSliceSize: -1}.Freeze()
	return codec.New(
		func(value T) ([]byte, error) {
			if err := checkValue(parsed, reflect.ValueOf(value), 0); err != nil {
				return nil, fmt.Errorf("the value does not fit the Avro schema: %w", err)
			}
			return config.Marshal(parsed, value)
		},
		func(data []byte) (value T, err error) {
			if err = checkDatum(parsed, reflect.TypeFor[T](), data); err == nil {
				reader := hamba.NewReader(nil, 0, hamba.WithReaderConfig(config)).Reset(data)
				reader.ReadVal(parsed, &value)
				err = reader.Error
			}
			if err != nil {
				return value, fmt.Errorf("the bytes do not fit the Avro schema: %w", err)
			}
			return value, nil
		}), nil
}
