package runner

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

const (
	// pageCopies are held of a record that is taken: as it was read, as an output, in an Entry, and in the journal.
	pageCopies = 4
	// What is decoded of a record of up to smallRecordBytes is not worth counting.
	smallRecordBytes = 16 << 10
)

// beginPage gives back the memory of the page before.
func (s *session) beginPage() {
	s.pageMemory.Release()
	s.pageMemory = s.Pages.Lease(s.pipe.ID)
}

// withRoomToDecode runs decide once there is memory for what expressions and schema checks build of the largest input.
func (s *session) withRoomToDecode(ctx context.Context, inputs []operate.Input, decide func()) error {
	largest := 0
	for _, in := range inputs {
		largest = max(largest, len(in.Body(in.At)))
	}
	decodes := s.pipe.Operation.Where != "" || s.pipe.Operation.Select != "" || s.Catalog.State().Schemas.Len() > 0
	if decodes && largest > smallRecordBytes {
		lease := s.Decoding.Lease(s.pipe.ID)
		defer lease.Release()
		reserve := func() error { return lease.Take(ctx, expr.MemoryBytes(largest)) }
		if err := s.retry(ctx, "decoding a large record", reserve); err != nil {
			return err
		}
	}
	decide()
	return nil
}
