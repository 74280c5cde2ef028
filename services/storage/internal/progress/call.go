package progress

import (
	"slices"

	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// storedOps gives the op that is logged for each that a caller may send.
var storedOps = map[storagerpc.Op]op{
	storagerpc.OpInspect:           opInspect,
	storagerpc.OpFetch:             opFetch,
	storagerpc.OpCheck:             opCheck,
	storagerpc.OpAck:               opAck,
	storagerpc.OpSeek:              opSeek,
	storagerpc.OpSkipExpired:       opSkipExpired,
	storagerpc.OpOpen:              opOpen,
	storagerpc.OpClose:             opClose,
	storagerpc.OpDeliver:           opDeliver,
	storagerpc.OpSent:              opSent,
	storagerpc.OpUnsent:            opUnsent,
	storagerpc.OpSkipEarly:         opSkipEarly,
	storagerpc.OpJoin:              opJoin,
	storagerpc.OpClaim:             opClaim,
	storagerpc.OpRenew:             opRenew,
	storagerpc.OpRelease:           opRelease,
	storagerpc.OpTransfer:          opTransfer,
	storagerpc.OpOffer:             opOffer,
	storagerpc.OpWaiveAttempt:      opWaiveAttempt,
	storagerpc.OpReleaseQuarantine: opReleaseQuarantine,
	storagerpc.OpAttach:            opAttach,
	storagerpc.OpTake:              opTake,
	storagerpc.OpDetach:            opDetach,
}

// commandOf copies what is logged of a call. Here and in answer.go, a flat type is copied by a conversion. That
// ignores JSON names, and stops compiling when the fields of the two sides differ.
func commandOf(call storagerpc.ProgressCall) (command, error) {
	stored, known := storedOps[call.Op]
	if !known {
		return command{}, errUnknownOp(call.Op)
	}
	c := command{Resource: call.Resource, Op: stored, Request: call.Request, Digest: call.Digest}
	if call.Reader != nil {
		c.Reader = readerArgsOf(call.Reader)
	}
	if call.Subscription != nil {
		c.Subscription = subscriptionArgsOf(call.Subscription)
	}
	return c, nil
}

func readerArgsOf(call *storagerpc.ReaderCall) *readerArgs {
	return &readerArgs{
		Origin:      readerOrigin(call.Origin),
		Epoch:       call.Epoch,
		Capacity:    call.Capacity,
		Tracked:     call.Tracked,
		Verified:    call.Verified,
		From:        call.From,
		To:          call.To,
		Records:     call.Records,
		RequestedAt: call.RequestedAt,
		Seeks:       call.Seeks,
		Gap:         call.Gap,
	}
}

func subscriptionArgsOf(call *storagerpc.SubscriptionCall) *subscriptionArgs {
	args := &subscriptionArgs{
		Budget:      call.Budget,
		Holder:      holder(call.Holder),
		Work:        call.Work,
		LeaseEpoch:  call.LeaseEpoch,
		Ticks:       call.Ticks,
		Pin:         call.Pin,
		To:          holder(call.To),
		Untried:     call.Untried,
		NotAFailure: call.NotAFailure,
		Places:      placesOf(call.Places),
		Acked:       convertAll(call.Acked, func(g storagerpc.Grant) grant { return grant(g) }),
		HasEvidence: call.HasEvidence,
		Quarantine:  placesOf(call.Quarantine),
		Release:     placesOf(call.Release),
		ReleaseAll:  call.ReleaseAll,
		Discard:     call.Discard,
		Taker:       takerOf(call.Taker),
	}
	if call.Begin != nil {
		// A nil slice would be logged as null, which a replica would read as no Begin at all.
		args.Begin = new(append([]place{}, placesOf(*call.Begin)...))
	}
	if call.Failed != nil {
		args.Failed = new(place(*call.Failed))
	}
	return args
}

func placesOf(places []storagerpc.Place) []place {
	return convertAll(places, func(p storagerpc.Place) place { return place(p) })
}

func takerOf(t storagerpc.Taker) taker {
	stored := taker{Pipe: t.Pipe, Epoch: t.Epoch, Session: t.Session, Unwritten: t.Unwritten}
	if t.Take != nil {
		stored.Take = &take{
			Number:  t.Take.Number,
			Spans:   convertAll(t.Take.Spans, func(span storagerpc.RecordSpan) recordSpan { return recordSpan(span) }),
			Records: t.Take.Records,
			Gap:     t.Take.Gap,
		}
	}
	return stored
}

// convertAll gives nil for an empty slice.
func convertAll[From, To any](values []From, convert func(From) To) []To {
	converted := slices.Grow([]To(nil), len(values))
	for _, value := range values {
		converted = append(converted, convert(value))
	}
	return converted
}
