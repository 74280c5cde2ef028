package core

import (
	"cmp"
	"context"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/profile"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Status says what is wrong, why, and what to do. It leaves out a consumer that has
// been waiting for less than the patience. It needs read on *.
func (r *Request) Status(ctx context.Context, patience time.Duration) (api.Diagnosis, error) {
	access, err := r.access(ctx, catalog.Access.ReadsAll)
	if err != nil {
		return api.Diagnosis{}, err
	}
	return r.core.admin.Status(ctx, access, patience), nil
}

// Rates measures appends and reads a second. It needs read on *.
func (r *Request) Rates(ctx context.Context) (api.Rates, error) {
	if err := r.permit(ctx, catalog.Access.ReadsAll); err != nil {
		return api.Rates{}, err
	}
	return r.core.observe.Rates(ctx)
}

// Nodes lists those that are running. It needs manage on *, and is open to guests.
func (r *Request) Nodes(ctx context.Context) ([]api.Member, error) {
	if err := r.permitOrGuest(ctx, catalog.Access.Admin); err != nil {
		return nil, err
	}
	return r.core.observe.Members(ctx)
}

// NodeMetrics counts what this node serves and keeps. It needs manage on *, and is open to guests.
func (r *Request) NodeMetrics(ctx context.Context) (api.NodeMetrics, error) {
	if err := r.permitOrGuest(ctx, catalog.Access.Admin); err != nil {
		return api.NodeMetrics{}, err
	}
	return r.core.observe.Metrics(ctx)
}

// RecommendScaling counts a sample of pressure, and says whether to add or remove a
// storage node. It needs manage on *, and is open to guests.
func (r *Request) RecommendScaling(ctx context.Context, sample api.ScalingSample) (api.Recommendation, error) {
	if err := r.permitOrGuest(ctx, catalog.Access.Admin); err != nil {
		return api.Recommendation{}, err
	}
	return r.core.observe.Recommend(ctx, sample)
}

// ControlStatus describes the control voters. It needs manage on *.
func (r *Request) ControlStatus(ctx context.Context) (api.ControlStatus, error) {
	if err := r.permit(ctx, catalog.Access.Admin); err != nil {
		return api.ControlStatus{}, err
	}
	return r.core.observe.Control(ctx)
}

// Profile takes a profile of one service's process, by default this gateway's, in pprof's
// format. It needs manage on *.
func (r *Request) Profile(ctx context.Context, request api.ProfileRequest) ([]byte, error) {
	if err := r.permit(ctx, catalog.Access.Admin); err != nil {
		return nil, err
	}
	request.Service = cmp.Or(request.Service, string(controlrpc.Gateway))
	request.Node = cmp.Or(request.Node, r.core.cfg.Name)
	return profile.Fetch(ctx, r.core.cfg.Bus, request)
}
