package consume

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A page's positions have a token for each of its Feeds, under the Feed's id. It is
// this, in unpadded URL-safe base64:
//
//	feed id[16] | u64 grant number | windows[32] | i64 stamp | u8 window | u32 CRC-32C of all before
//
// An empty page has the grant number zero.
func tokenOf(g storagerpc.Grant) string {
	e := wire.Encoder{}.UUID(g.Feed).U64(g.Number).Bytes(g.Windows[:])
	e = e.U64(uint64(g.Through.Stamp)).U8(uint8(g.Through.Window))
	return base64.RawURLEncoding.EncodeToString(e.U32(order.Checksum(e)))
}

func parseToken(token string) (g storagerpc.Grant, err error) {
	raw, _ := base64.RawURLEncoding.DecodeString(token) // what does not decode has the wrong length
	d := wire.Decode(raw)
	g.Feed = d.UUID()
	g.Number = d.U64()
	copy(g.Windows[:], d.Bytes(uint64(len(g.Windows))))
	g.Through = order.Position{Stamp: order.Stamp(d.U64()), Window: order.Window(d.U8())}
	d.U32() // the checksum, which the comparison below checks
	if d.Finish() != nil || tokenOf(g) != token {
		return g, api.Errorf(api.InvalidRequest, "%.64q is not one of a page's positions", token).
			WithRemedy("echo the positions exactly as the fetch returned them")
	}
	return g, nil
}

// evidenceOf stands for a page whose first grant has the number.
func evidenceOf(number uint64) string { return "grant-" + strconv.FormatUint(number, 10) }

// ackCall cuts a page's grants down to what an ack says was handled.
func ackCall(request api.MemberAck) (storagerpc.SubscriptionCall, error) {
	call := leaseCall(request.Held)
	cursor := cmp.Or(request.FailedCursor, request.Cursor)
	switch {
	case cursor == "":
		call.NotAFailure = true // it is a plain release
		return call, nil
	case len(request.Positions) == 0:
		return call, api.Errorf(api.InvalidRequest, "the ack has a cursor but no positions").
			WithRemedy("echo both, as the fetch returned them")
	}
	var grants []storagerpc.Grant
	for _, token := range request.Positions {
		g, err := parseToken(token)
		if err != nil {
			return call, err
		}
		grants = append(grants, g)
	}
	// A page lists its Feeds in the order of their grants, so those before the Cursor's were handled whole.
	slices.SortFunc(grants, func(a, b storagerpc.Grant) int { return cmp.Compare(a.Number, b.Number) })
	call.HasEvidence = request.DeliveryEvidence == evidenceOf(grants[0].Number)
	for i, g := range grants {
		through, err := order.ParseCursor(cursor, g.Feed)
		if err != nil || through.After(g.Through) {
			continue
		}
		if request.FailedCursor != "" {
			call.Failed = &storagerpc.Place{Feed: g.Feed, Position: through}
			through = through.Previous()
		}
		grants[i].Through = through
		call.Acked = grants[:i+1]
		return call, nil
	}
	return call, api.Errorf(api.InvalidCursor, "%.64q is not a Cursor of the page that has these positions", cursor).
		WithRemedy("echo the page's cursor")
}

// placesInAck reads the Cursors that an ack lists under keys of its positions.
func (sub Subscription) placesInAck(lists map[string][]api.Cursor) ([]storagerpc.Place, error) {
	var cursors []api.Cursor
	for _, list := range lists {
		cursors = append(cursors, list...)
	}
	if len(cursors) > api.MaxQuarantined {
		return nil, api.Errorf(api.ProgressTooLarge, "the ack lists %d records, and a quarantine holds %d",
			len(cursors), api.MaxQuarantined).WithRemedy("list fewer")
	}
	return sub.places(cursors)
}

// places finds the Feed and the position of each Cursor.
func (sub Subscription) places(cursors []api.Cursor) (places []storagerpc.Place, err error) {
	if len(cursors) == 0 {
		return nil, nil
	}
	subscribed := map[uuid.UUID]bool{}
	for _, source := range sub.service.Catalog.State().SourcesOf(sub.row) {
		subscribed[source.ID] = true
	}
	for _, cursor := range cursors {
		feed := order.FeedOf(cursor)
		p, err := order.ParseCursor(cursor, feed)
		if err != nil || !subscribed[feed] {
			return nil, api.Errorf(api.InvalidCursor, "%.64q is not a Cursor of any Feed of Subscription %s",
				cursor, sub.row.Name).WithRemedy("pass the Cursor of one of its records")
		}
		places = append(places, storagerpc.Place{Feed: feed, Position: p})
	}
	return places, nil
}
