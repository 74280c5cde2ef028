package observe

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

const (
	// meterTimeout bounds the wait for another gateway's counters.
	meterTimeout = time.Second
	// minSweep resources may be counted before the dropped ones are first looked for.
	minSweep = 1024
)

// Counters add up, and travel as JSON.
type Counters[C any] interface{ Plus(C) C }

// Meter counts what one gateway does for each resource of a kind, and sums that
// over all gateways. It is safe for concurrent use.
type Meter[C Counters[C]] struct {
	subject rpc.Subject[rpc.Nothing, map[uuid.UUID]C]
	dropped func(uuid.UUID) bool

	mu   sync.Mutex
	byID map[uuid.UUID]C
	// sweepAt is the size at which dropped resources are next forgotten.
	sweepAt int
}

// NewMeter makes the Meter for the rows of one table. Other gateways see it once
// Share has been called.
func NewMeter[C Counters[C], R catalog.Row](kind string, table func() catalog.Table[R]) *Meter[C] {
	return &Meter[C]{
		subject: rpc.Subject[rpc.Nothing, map[uuid.UUID]C]("demand." + kind),
		byID:    map[uuid.UUID]C{},
		sweepAt: minSweep,
		dropped: func(id uuid.UUID) bool { return !table().Has(id) },
	}
}

// Add counts something that was done for a resource.
func (m *Meter[C]) Add(id uuid.UUID, counters C) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byID[id] = m.byID[id].Plus(counters)
	if len(m.byID) >= m.sweepAt {
		maps.DeleteFunc(m.byID, func(id uuid.UUID, _ C) bool { return m.dropped(id) })
		m.sweepAt = max(minSweep, 2*len(m.byID))
	}
}

// at addresses one node's gateway. A name may hold what a subject may not.
func (m *Meter[C]) at(node string) rpc.Subject[rpc.Nothing, map[uuid.UUID]C] {
	return m.subject.For(uuid.NewSHA1(uuid.Nil, []byte(node)).String())
}

// Share answers the gateways that Sum, until ctx ends.
func (m *Meter[C]) Share(ctx context.Context, s Service) error {
	return m.at(s.Node).Serve(ctx, s.Bus, func(context.Context, rpc.Nothing) (map[uuid.UUID]C, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		return maps.Clone(m.byID), nil
	})
}

// Sum adds up the counters of the gateways that are running. scope says so in
// words, and names any that did not answer.
func (m *Meter[C]) Sum(ctx context.Context, s Service) (sums map[uuid.UUID]C, scope string, err error) {
	members, err := s.Members(ctx)
	ctx, cancel := context.WithTimeout(ctx, meterTimeout)
	defer cancel()
	var (
		asking sync.WaitGroup
		adding sync.Mutex
		silent []string
	)
	sums = map[uuid.UUID]C{}
	for _, member := range members {
		if !member.Capabilities.Gateway {
			continue
		}
		asking.Go(func() {
			theirs, err := m.at(member.NodeID).Call(ctx, s.Bus, rpc.Nothing{})
			adding.Lock()
			defer adding.Unlock()
			if err != nil {
				silent = append(silent, member.NodeID)
			}
			for id, counters := range theirs {
				sums[id] = sums[id].Plus(counters)
			}
		})
	}
	asking.Wait()
	scope = "all running gateways, each since it started"
	if silent != nil {
		slices.Sort(silent)
		scope += ", but for " + strings.Join(silent, " and ") + ", which did not answer"
	}
	return sums, scope, err
}
