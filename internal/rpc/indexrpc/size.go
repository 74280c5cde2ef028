package indexrpc

import (
	"slices"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// rowBytes stands for all of a row or a change but its key and payloads.
const rowBytes = 128

// RowsSize is the room that an answer of rows takes.
func RowsSize(rows Rows) (bytes int) {
	for _, row := range rows.Found {
		if row != nil {
			bytes += rowBytes + len(row.Key) + len(row.Payload)
		}
	}
	for _, unfit := range rows.Unfit {
		bytes += rowBytes + len(unfit.Key) + len(unfit.Reason)
	}
	for _, page := range rows.Pages {
		bytes += len(page.Last)
		for _, row := range page.Rows {
			bytes += rowBytes + len(row.Key) + len(row.Payload)
		}
	}
	return bytes
}

// ChangesSize is the room that a page of changes takes.
func ChangesSize(page api.ChangePage) (bytes int) {
	for _, c := range page.Changes {
		bytes += ChangeSize(c)
	}
	return bytes
}

// ChangeSize is the room that one change takes.
func ChangeSize(c api.Change) int {
	return rowBytes + len(c.Cursor) + len(c.Key) + len(c.Previous) + len(c.Payload)
}

// Within is the query for a caller that has so much room. Only one that bounds its answer can go on from a short one.
// Its page then ends within the room, of which an eighth is kept for rowBytes and another for the last key.
func (q RowQuery) Within(room int) RowQuery {
	q.Call.Room = room
	if room == 0 || q.MaxBytes == 0 {
		return q
	}
	q.MaxBytes = min(q.MaxBytes, room/4*3)
	q.Selections = slices.Clone(q.Selections)
	for i, selection := range q.Selections {
		if !selection.Count {
			q.Selections[i].Limit = min(selection.Limit, room/8/rowBytes)
		}
	}
	return q
}
