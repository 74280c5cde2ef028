package rows

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// Sizes gives the bytes that one copy of each Rowset holds, leaving out those of which no copy has answered. A
// changelog counts only if the store has chosen its size: the default is in proportion to the rows.
func (r *Router) Sizes(ctx context.Context, rowsets []catalog.Rowset) map[uuid.UUID]uint64 {
	sizes := map[uuid.UUID]uint64{}
	if len(rowsets) == 0 {
		return sizes
	}
	var ids []uuid.UUID
	byCopy := map[uuid.UUID]catalog.Rowset{}
	for _, rowset := range rowsets {
		for _, generation := range rowset.Generations() {
			id := rowset.CopyID(generation)
			ids = append(ids, id)
			byCopy[id] = rowset
		}
	}
	reports, _ := r.reports(ctx, ids)
	for _, report := range reports {
		rowset := byCopy[report.Copy]
		bytes := report.Status.Bytes
		if rowset.ChangelogBytes > 0 {
			bytes += report.ChangelogBytes
		}
		sizes[rowset.ID] = max(sizes[rowset.ID], uint64(bytes))
	}
	return sizes
}
