package consume

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Telemetry has the field of its resource's kind set, once that has had traffic.
type Telemetry struct {
	Reader       *api.ReaderTelemetry
	Subscription *api.SubscriptionTelemetry
}

// Telemetry counts the calls that the Reader or Subscription with the id has served,
// through all gateways. Only empty fetches since its last change are lost in a failover.
func (s Service) Telemetry(ctx context.Context, id uuid.UUID) (Telemetry, error) {
	call := rpc.ProgressCall{Resource: id, Op: rpc.OpLook, Subscription: &rpc.SubscriptionCall{}}
	if _, isReader := s.Catalog.State().Readers.Get(id); isReader {
		call.Reader, call.Subscription = &rpc.ReaderCall{}, nil
	}
	answer, err := s.Router.Progress(ctx, call)
	if err != nil || len(answer.Counts.Calls) == 0 {
		return Telemetry{}, err
	}
	counts, calls := answer.Counts, answer.Counts.Calls
	traffic := api.Traffic{Fetches: calls[rpc.OpFetch], FetchRecords: counts.Records, Acks: calls[rpc.OpAck], LastOp: string(counts.LastOp), LastOpAt: int64(counts.LastAt)}
	for _, n := range calls {
		traffic.Requests += n
	}
	if call.Reader != nil {
		return Telemetry{Reader: &api.ReaderTelemetry{Traffic: traffic, Opens: calls[rpc.OpOpen], Closes: calls[rpc.OpClose]}}, nil
	}
	return Telemetry{Subscription: &api.SubscriptionTelemetry{
		Traffic: traffic, Joins: calls[rpc.OpJoin], Claims: calls[rpc.OpClaim], Renews: calls[rpc.OpRenew], Releases: calls[rpc.OpRelease],
		Transfers: calls[rpc.OpTransfer], Seeks: calls[rpc.OpSeek], AckRanges: counts.AckedFeeds,
		Quarantined: counts.Quarantined, ReleasedQuarantined: counts.Released, MembersActive: answer.Subscription.Active,
	}}, nil
}
