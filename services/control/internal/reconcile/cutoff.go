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
	for _, cutoff := range l.term.Catalog().PendingCutoffs() {
		if cutoff.Feed != feed {
			continue
		}
		if err := l.commitCutoff(ctx, cutoff); err != nil {
			return err
		}
	}
	return nil
}

// commitCutoff fences first, so whatever is ever acknowledged under the old name lies within the Horizon.
func (l leader) commitCutoff(ctx context.Context, cutoff catalog.Cutoff) error {
	if err := l.storage.Fence(ctx, l.term.Catalog().FenceFor(cutoff)); err != nil {
		return err
	}
	horizon, err := l.storage.Horizon(ctx, cutoff.Feed)
	if errors.Is(err, api.NotFound) {
		return nil // it has been dropped meanwhile
	}
	if err != nil {
		return err
	}
	cutoff.At = horizon.Through
	_, err = l.commit(ctx, command.Entry{Cutoff: &cutoff})
	return err
}

// finishRenames sets the Cutoffs that a failure has left pending, in case nobody sends the rename again.
func (l leader) finishRenames(ctx context.Context) {
	for process.Sleep(ctx, cutoffInterval) {
		for _, cutoff := range l.term.Catalog().PendingCutoffs() {
			if err := l.commitCutoff(ctx, cutoff); err != nil && ctx.Err() == nil {
				l.Log.Warn("cannot finish the rename of a Feed yet", "id", cutoff.Feed, "error", err)
			}
		}
	}
}
