package core

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// requestBytes stands for what any request costs: its goroutines and buffers.
	requestBytes = 32 << 10
	// inputCopies are made of what a client sends: as it came, decoded, and in a batch.
	inputCopies = 3
	// itemBytes stands for one decoded element of a list or a map, however short it was as it came.
	itemBytes = 256
)

// Request is a Principal that has been admitted, with the memory that is held for it.
// Its methods are the gateway's operations, of which it may run any number, one after
// another. It belongs to one goroutine.
//
// Memory belongs to the Request, not to an operation, because it is in use before the
// operation, while the input is read, and after it, while the answer is written.
type Request struct {
	core      *Core
	principal Principal
	lease     *memory.Lease
	// reserved is the input that ReserveDecoding has covered, and no operation has used yet.
	reserved int
}

// Begin admits a request. It never waits: it refuses if the gateway is not Ready or is
// out of memory. The caller must End a Request that it is given.
func (c *Core) Begin(p Principal) (*Request, error) {
	if err := c.Ready(); err != nil {
		return nil, err
	}
	if p == (Principal{}) {
		return nil, catalog.ErrInvalidKey
	}
	lease := c.budget.Lease(p.Key())
	if err := lease.TryTake(requestBytes); err != nil {
		return nil, err
	}
	c.observe.Demand.Requests.Add(1)
	c.observe.Demand.InFlight.Add(1)
	return &Request{core: c, principal: p, lease: lease}, nil
}

// End gives back the Request's memory. Call it once, after the answer has been written.
func (r *Request) End() {
	r.lease.Release()
	r.core.observe.Demand.InFlight.Add(-1)
}

// ReserveInput makes room for bytes that a front door is about to read from its client. Like ReserveDecoding
// it waits briefly if there is none, and then refuses.
func (r *Request) ReserveInput(ctx context.Context, bytes int) error { return r.lease.Take(ctx, bytes) }

// ReserveDecoding makes room for what will be built from bytes of input, which hold so many items of lists and maps.
// It is apart from ReserveInput so that a client who is slow to send holds only the room for what it sends.
func (r *Request) ReserveDecoding(ctx context.Context, bytes, items int) error {
	need := (inputCopies-1)*bytes + itemBytes*items
	if !r.lease.MayEverTake(need) {
		const cause = "the request has %d items in %d bytes, which are too many to decode in this gateway's memory"
		return api.Errorf(api.TooLarge, cause, items, bytes).
			WithRemedy("send fewer in each request, or raise the gateway's --request-memory-bytes")
	}
	if err := r.lease.Take(ctx, need); err != nil {
		return err
	}
	r.reserved += bytes
	return nil
}

// ReserveOutput makes room for bytes of an answer that a front door would rather hold than encode again. It never
// waits. The records of a page, and rows, already have room.
func (r *Request) ReserveOutput(bytes int) error { return r.lease.TryTake(bytes) }

// useInput accounts for the data that an operation was given. It reserves whatever
// the front door did not.
func (r *Request) useInput(bytes int) error {
	if unpaid := bytes - r.reserved; unpaid > 0 {
		if err := r.lease.TryTake(inputCopies * unpaid); err != nil {
			return err
		}
		r.reserved += unpaid
	}
	r.reserved -= bytes
	return nil
}

// caller is the Principal as an audit event names it.
func (r *Request) caller() catalog.Caller { return r.principal.identity.Caller() }

// MissingField refuses a request that lacks a field.
func MissingField(name string) error {
	return api.Errorf(api.InvalidRequest, "the field %s is missing", name).
		WithRemedy("see docs/api.md for what the route takes")
}

// need is MissingField, unless the field is present.
func need(name string, present bool) error {
	if present {
		return nil
	}
	return MissingField(name)
}
