package indexrpc

import "github.com/whitewater-go/whitewater/pkg/api"

// rowBytes stands for all of a row or a change but its key and payloads.
const rowBytes = 128

// RowsSize is the room that an answer of rows takes.
func RowsSize(rows Rows) (bytes int) {
	for _, row := range rows.Found {
		if row != nil {
			bytes += rowBytes + len(row.Key) + len(row.Payload)
		}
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
		bytes += rowBytes + len(c.Cursor) + len(c.Key) + len(c.Previous) + len(c.Payload)
	}
	return bytes
}
