package query

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/diagnose"
)

// Examine gathers the facts about every StateStore and Index, and says of each index node
// why it gave no answer, if it did not.
func (s Service) Examine(ctx context.Context, state catalog.State) ([]diagnose.Rowset, map[string]error) {
	var rowsets []diagnose.Rowset
	var ids []uuid.UUID
	for row := range state.RowsetsSince(0) {
		if row.Dropped {
			continue
		}
		rowset := diagnose.Rowset{Kind: api.KindStateStore, Name: row.Name}
		if row.IsIndex() {
			rowset.Kind = api.KindIndex
		}
		rowsets = append(rowsets, rowset)
		ids = append(ids, row.CopyID(row.Serving(false)))
	}
	copies, nodeErrors := s.Router.Survey(ctx, ids)
	for i, id := range ids {
		rowsets[i].Copies = copies[id]
	}
	return rowsets, nodeErrors
}
