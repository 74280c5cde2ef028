package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

// cutoffInterval is how often the leader looks for a rename whose second step has not been taken.
const cutoffInterval = 2 * time.Second

// commitCutoffs settles how much of a Feed belongs to the Domains that it has left.
func (l leader) commitCutoffs(ctx context.Context, feed uuid.UUID) error {
	for _, cut := range l.term.Catalog().PendingCutoffs() {
		if cut.Feed != feed {
			continue
		}
		if err := l.commitCutoff(ctx, cut); err != nil {
			return err
		}
	}
	return nil
}

// commitCutoff fences first, so whatever is ever acknowledged under the old name lies within the Horizon.
func (l leader) commitCutoff(ctx context.Context, cut catalog.Cutoff) error {
	if err := l.router.Fence(ctx, l.term.Catalog().FenceFor(cut)); err != nil {
		return err
	}
	horizon, err := l.router.Horizon(ctx, cut.Feed)
	if errors.Is(err, api.NotFound) {
		return nil // it has been dropped meanwhile
	}
	if err != nil {
		return err
	}
	cut.At = horizon.Through
	_, err = l.commit(ctx, command.Entry{Cutoff: &cut})
	return err
}

// finishRenames closes the Cuts that a failure has left open, in case nobody sends the rename again.
func (l leader) finishRenames(ctx context.Context) {
	for process.Sleep(ctx, cutoffInterval) {
		for _, cut := range l.term.Catalog().PendingCutoffs() {
			if err := l.commitCutoff(ctx, cut); err != nil && ctx.Err() == nil {
				l.Log.Warn("cannot finish the rename of a Feed yet", "id", cut.Feed, "error", err)
			}
		}
	}
}
