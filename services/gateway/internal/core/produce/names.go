package produce

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Each Role has producer names of its own, so no key can fence another Role's producer or move its offsets. A name
// that the bootstrap key has opened, or any key under Release 1, is common to all who may write to the Feed.

// producerID finds what a name stands for to the keys of a Role, or to the bootstrap key if that is zero.
func (s Service) producerID(ctx context.Context, feed, role uuid.UUID, name string) (uuid.UUID, error) {
	if name == "" {
		return uuid.Nil, nil
	}
	common, own := stream.NamedProducer(feed, name), stream.RoleProducer(feed, role, name)
	if role == uuid.Nil {
		return common, nil
	}
	// Its own comes first, so that a Role keeps its offsets whoever opens the name later.
	for _, id := range []uuid.UUID{own, common} {
		if known, err := s.Router.KnowsProducer(ctx, feed, id); known || err != nil {
			return id, err
		}
	}
	return own, nil
}

// CheckSession refuses a session that Open could not have given to a key of the Role. A stream's client
// says which it has, and the ids of Pipes and of named producers are no secret.
func (s Service) CheckSession(ctx context.Context, role uuid.UUID, session api.ProducerSession) (err error) {
	state, id := s.Catalog.State(), session.ProducerID
	feed, known := state.Feeds.Get(session.FeedID)
	allowed := true
	switch {
	case known && feed.Name == "" || state.Pipes.Has(id): // a journal, or a Pipe's place in its output
		allowed = false
	case role == uuid.Nil:
	case stream.IsOfAnyRole(id):
		allowed = stream.IsOfRole(id, role)
	case stream.IsNamed(id):
		allowed, err = s.Router.KnowsProducer(ctx, session.FeedID, id)
	}
	if allowed || err != nil {
		return err
	}
	return api.Errorf(api.Unauthorized, "invalid Admin API key: the producer was not opened by a key of its Role").
		WithRemedy("open a producer with this key, and stream with the ids that it is given")
}
