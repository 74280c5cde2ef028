package quota

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

const (
	// reportInterval is the average time between a process's reports.
	reportInterval = 250 * time.Millisecond
	// measureInterval is the time between measurements of what Domains store, and measureTimeout bounds one.
	measureInterval = time.Second
	measureTimeout  = 2 * time.Second
)

// reports go to every Limiter, the sender's too.
const reports rpc.Subject[report, rpc.Nothing] = "quota.report"

// Rows is what a Limiter needs of a rows.Router.
type Rows interface {
	Sizes(ctx context.Context, rowsets []catalog.Rowset) map[uuid.UUID]uint64
}

// Run shares the rates with the other processes, and measures what is stored, until ctx ends. It sends nothing while
// no Domain has a quota.
func (l *Limiter) Run(ctx context.Context, bus rpc.Bus, rows Rows) error {
	if err := reports.Serve(ctx, bus, l.hear); err != nil {
		return err
	}
	var loops sync.WaitGroup
	loops.Go(func() { l.keepReporting(ctx, bus) })
	loops.Go(func() { l.keepMeasuring(ctx, bus, rows) })
	loops.Wait()
	return nil
}

func (l *Limiter) hear(_ context.Context, r report) (rpc.Nothing, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ledger.hear(r, time.Now())
	return rpc.Nothing{}, nil
}

// keepReporting keeps no beat, so that traffic which has one cannot fall between the reports.
func (l *Limiter) keepReporting(ctx context.Context, bus rpc.Bus) {
	for process.Sleep(ctx, reportInterval/2+rand.N(reportInterval)) {
		l.mu.Lock()
		r := l.ledger.report(l.catalog().Domains, time.Now())
		anyQuota := len(l.ledger.accounts) > 0
		l.mu.Unlock()
		if anyQuota {
			_ = reports.Publish(bus, r) // another follows
		}
	}
}

func (l *Limiter) keepMeasuring(ctx context.Context, bus rpc.Bus, rows Rows) {
	var rowBytes map[uuid.UUID]uint64
	for process.Sleep(ctx, measureInterval) {
		rowBytes = l.measure(ctx, bus, rows, rowBytes)
	}
}

// measure asks control for the size of the Feeds, and the index nodes for that of the rows. It takes and gives the
// last known size of each Rowset, which stands for one whose copies are all silent.
func (l *Limiter) measure(
	ctx context.Context, bus rpc.Bus, rows Rows, lastKnown map[uuid.UUID]uint64,
) map[uuid.UUID]uint64 {
	state := l.catalog()
	var domains []uuid.UUID
	var rowsets []catalog.Rowset
	appendedBefore := map[uuid.UUID]int64{}
	for domain := range state.Domains.All() {
		if domain.Quota.IsSet() {
			domains = append(domains, domain.ID)
			rowsets = slices.AppendSeq(rowsets, state.StateStores.Under(domain.ID))
			rowsets = slices.AppendSeq(rowsets, state.Indexes.Under(domain.ID))
			l.with(domain.ID, func(catalog.Domain) {
				appendedBefore[domain.ID] = l.ledger.account(domain.ID).stored.appended
			})
		}
	}
	if len(domains) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	feedBytes, err := controlrpc.Stored.Call(ctx, bus, domains)
	if err != nil {
		return lastKnown // the estimates go on from the last measurement
	}
	sizes := rows.Sizes(ctx, rowsets)
	rowBytes := map[uuid.UUID]uint64{}
	for _, rowset := range rowsets {
		if _, answered := sizes[rowset.ID]; !answered {
			sizes[rowset.ID] = lastKnown[rowset.ID]
		}
		rowBytes[rowset.Parent] += sizes[rowset.ID]
	}
	for _, id := range domains {
		l.with(id, func(catalog.Domain) {
			l.ledger.account(id).stored.measured(feedBytes[id]+rowBytes[id], appendedBefore[id])
		})
	}
	return sizes
}
