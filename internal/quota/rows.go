package quota

import (
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
)

// rowOverhead stands for what a row costs besides its content, so that tiny ones are not free.
const rowOverhead = 16

// RowBytes is what one row or change counts for.
func RowBytes(key, payload []byte) int { return rowOverhead + len(key) + len(payload) }

// MutationBytes is what a mutation counts for against a rate.
func MutationBytes(m mutation.Mutation) (bytes int) {
	for _, op := range m.Ops {
		bytes += RowBytes(op.Key, op.Payload)
		for _, entry := range op.Entries {
			bytes += len(entry.Tuple)
		}
	}
	return bytes
}

// NeedsRoom reports whether a mutation writes any row. One that only deletes is how a full Domain makes room.
func NeedsRoom(m mutation.Mutation) bool {
	return slices.ContainsFunc(m.Ops, func(op mutation.Op) bool {
		return op.Kind != mutation.Delete && op.Kind != mutation.Clear
	})
}

// AnswerBytes is what the rows of an answer count for against a rate.
func AnswerBytes(answer indexrpc.Rows) (bytes int) {
	for _, row := range answer.Found {
		if row != nil {
			bytes += RowBytes(row.Key, row.Payload)
		}
	}
	for _, page := range answer.Pages {
		bytes += page.PassedBytes
		for _, row := range page.Rows {
			bytes += RowBytes(row.Key, row.Payload)
		}
	}
	return bytes
}
