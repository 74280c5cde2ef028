package runner

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

const (
	// pageCopies are held of a record that is taken: as it was read, as an output, in an Entry, and in the journal.
	pageCopies = 4
	// What is decoded of a record of up to smallRecordBytes is not worth counting.
	smallRecordBytes = 16 << 10
)

// domain is whose share of the worker's memory the Pipe draws on, so that no team gains by having many Pipes.
func (s *session) domain() uuid.UUID { return s.row().Parent }

// beginPage gives back the memory of the page before.
func (s *session) beginPage() {
	s.pageMemory.Release()
	s.pageMemory = s.Pages.Lease(s.domain())
}

// prepare answers the Lookups, if there are any. It returns once it holds memory for their rows, and for what
// expressions and schema checks will build. Between attempts it holds none, so no two Pipes wait for each other's.
func (s *session) prepare(
	ctx context.Context, inputs []operate.Input, lookups []operate.Lookup,
) (lease *memory.Lease, err error) {
	activity := "decoding a large record"
	if len(lookups) > 0 {
		activity = "looking rows up"
	}
	err = s.retry(ctx, activity, func() error {
		lease = s.Decoding.Lease(s.domain())
		err := s.lookUp(memory.With(ctx, lease), lookups)
		if err == nil {
			err = lease.Take(ctx, s.decodingBytes(inputs, lookups))
		}
		if err != nil {
			for i := range lookups {
				lookups[i] = operate.Lookup{Value: lookups[i].Value}
			}
			lease.Release()
		}
		return err
	})
	return lease, err
}

// decodingBytes is the most that is built of the largest input and the largest row.
func (s *session) decodingBytes(inputs []operate.Input, lookups []operate.Lookup) int {
	record, row := 0, s.chain.LargestHeld()
	for _, in := range inputs {
		record = max(record, in.Size())
	}
	for _, lookup := range lookups {
		row = max(row, len(lookup.Payload))
	}
	if record+row <= smallRecordBytes || !s.decodes() {
		return 0
	}
	return expr.MemoryBytes(record + row)
}

// decodes reports whether the Pipe has an expression, or writes to a Feed whose schema has records decoded.
func (s *session) decodes() bool {
	if len(s.pipe.Operation.Expressions()) > 0 {
		return true
	}
	schemas := s.outletSchemas()
	return slices.ContainsFunc(schemas[:], schema.Decodes)
}
