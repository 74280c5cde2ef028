// Package avro is the codec for Apache Avro's binary encoding.
package avro

import (
	"fmt"
	"math/bits"

	hamba "github.com/hamba/avro/v2"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// configs lift the library's limit of 1 MiB a string, and keep a false length from claiming much
// more than the record holds. Each is for the records whose length has so many bits.
var configs = func() (bySize []hamba.API) {
	for size := range bits.Len(api.MaxRecordBytes) + 1 {
		most := max(1<<size, 1<<16) // elements that take no bytes, such as nulls, may outnumber them
		bySize = append(bySize, hamba.Config{MaxByteSliceSize: most, MaxSliceAllocSize: most}.Freeze())
	}
	return bySize
}()

func configFor(data []byte) hamba.API { return configs[min(bits.Len(uint(len(data))), len(configs)-1)] }

// Codec encodes T by a schema in Avro's JSON form. Struct fields are matched by
// their `avro` tags. A record holds one datum and no schema, so its readers need
// the schema that it was written with.
func Codec[T any](schema string) (codec.Codec[T], error) {
	// The library's shared cache would mix up two versions of one named type.
	parsed, err := hamba.ParseWithCache(schema, "", &hamba.SchemaCache{})
	if err != nil {
		return nil, fmt.Errorf("reading the Avro schema: %w", err)
	}
	return codec.New(
		func(value T) ([]byte, error) { return configFor(nil).Marshal(parsed, value) },
		func(data []byte) (value T, err error) {
			// The library's Unmarshal takes a datum that is cut short for a whole one.
			reader := hamba.NewReader(nil, 0, hamba.WithReaderConfig(configFor(data))).Reset(data)
			reader.ReadVal(parsed, &value)
			if reader.Error != nil {
				return value, fmt.Errorf("the bytes do not fit the Avro schema: %w", reader.Error)
			}
			reader.Peek() // which fails only at the end
			if reader.Error == nil {
				return value, fmt.Errorf(
					"the bytes do not fit the Avro schema: the datum ends before all %d are read", len(data))
			}
			return value, nil
		}), nil
}
