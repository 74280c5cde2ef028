package profile

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// answerTimeout is allowed for writing a profile out, after it has been taken.
const answerTimeout = 10 * time.Second

// subject addresses one service of one node. A name may hold what a subject may not.
func subject(service, node string) rpc.Subject[api.ProfileRequest, []byte] {
	id := uuid.NewSHA1(uuid.Nil, []byte(service+"/"+node))
	return rpc.Subject[api.ProfileRequest, []byte]("profile").For(id.String())
}

func period(r api.ProfileRequest) time.Duration {
	if !watches(r.Kind) {
		return 0
	}
	return time.Duration(cmp.Or(r.Seconds, api.DefaultProfileSeconds)) * time.Second
}

// Serve answers Fetch for a service until ctx ends.
func Serve(ctx context.Context, bus rpc.Bus, service, node string) error {
	return subject(service, node).Serve(ctx, bus, func(ctx context.Context, r api.ProfileRequest) ([]byte, error) {
		if err := r.Validate(); err != nil {
			return nil, err
		}
		r.Kind = cmp.Or(r.Kind, api.ProfileCPU)
		return take(ctx, r.Kind, period(r))
	})
}

// Fetch waits for the profile of the service and node that the request names.
func Fetch(ctx context.Context, bus rpc.Bus, r api.ProfileRequest) ([]byte, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	r.Kind = cmp.Or(r.Kind, api.ProfileCPU)
	ctx, cancel := context.WithTimeout(ctx, period(r)+answerTimeout)
	defer cancel()
	profile, err := subject(r.Service, r.Node).Call(ctx, bus, r)
	if errors.Is(err, rpc.ErrNobodyListens) {
		return nil, api.Errorf(api.NotFound, "no %s service named %.128q is running", r.Service, r.Node).
			WithRemedy("`wwctl cluster members` lists the nodes")
	}
	if silence, ok := errors.AsType[*rpc.UnreachableError](err); ok {
		return nil, api.Errorf(api.Unavailable, "the %s service of %.128q sent no profile: %v",
			r.Service, r.Node, silence.Err).
			WithRemedy("check that it and a control voter are running")
	}
	return profile, err
}
