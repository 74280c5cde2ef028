package catalog

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var stores = []StoreID{{1}, {2}, {3}}

func withNodes() (s State) {
	for i, store := range stores {
		s = Register(s, Registration{Store: store, Name: fmt.Sprint("node-", i+1), Addr: "addr"}, 0)
	}
	return s
}

func try(s *State, command api.Command) (effect Effect, err error) {
	*s, effect, err = Apply(*s, Proposal{
		Command: api.Tagged{Command: command}, Seed: uuid.New(), Placement: [][]StoreID{stores, stores},
	})
	return effect, err
}

func must(t *testing.T, s *State, commands ...api.Command) (last Effect) {
	t.Helper()
	for _, command := range commands {
		var err error
		last, err = try(s, command)
		require.NoError(t, err)
	}
	return last
}

func TestAFeedBelongsToItsLongestDomain(t *testing.T) {
	s := withNodes()
	must(t, &s, api.CreateDomain{Name: "a"}, api.CreateDomain{Name: "a.b"}, api.CreateFeed{Name: "a.b.c"},
		api.CreateFeed{Name: "a.x.y"})
	for feedName, domainName := range map[string]string{"a.b.c": "a.b", "a.x.y": "a"} {
		feed, _ := s.Feed(feedName)
		domain, _ := s.Domain(domainName)
		require.Equal(t, domain.ID, feed.Parent)
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	s := withNodes()
	must(t, &s, api.CreateDomain{Name: "a"}, api.CreateFeed{Name: "a.f"}, api.CreateFeed{Name: "a.g"},
		api.CreateWriter{Name: "w", Feed: "a.f"})
	for command, code := range map[*api.Tagged]api.Code{
		{Command: api.CreateDomain{Name: "a"}}:                           api.AlreadyExists,
		{Command: api.CreateDomain{Name: "A"}}:                           api.InvalidName,
		{Command: api.CreateFeed{Name: "b.f"}}:                           api.NotFound,
		{Command: api.CreateFeed{Name: "a.e", Encrypted: true}}:          api.NotSupported,
		{Command: api.CreateWriter{Name: "w", Feed: "a.f"}}:              api.AlreadyExists,
		{Command: api.CreateWriter{Name: "w", Feed: "a.g"}}:              api.NotAllowed,
		{Command: api.RevokeWriterSession{Writer: "w", SessionEpoch: 1}}: api.NotAllowed,
		{Command: api.Drop{Kind: api.KindFeed, Name: "a.f"}}:             api.NotAllowed,
		{Command: api.Drop{Kind: api.KindDomain, Name: "a"}}:             api.NotAllowed,
	} {
		before := s
		_, err := try(&s, command.Command)
		require.ErrorIs(t, err, code, "%+v", command)
		require.Equal(t, before.Version, s.Version)
		if code != api.AlreadyExists {
			require.NotContains(t, err.Error(), "exists", "SDKs would swallow this refusal")
		}
	}
}

func TestEndingASessionFencesIt(t *testing.T) {
	s := withNodes()
	open := api.OpenWriterSession{Writer: "w"}
	must(t, &s, api.CreateDomain{Name: "a"}, api.CreateFeed{Name: "a.f"}, api.CreateWriter{Name: "w", Feed: "a.f"})
	require.Nil(t, must(t, &s, open).Fence)
	require.EqualValues(t, 2, must(t, &s, open).Fence.Floor)
	require.EqualValues(t, 3, must(t, &s, api.RevokeWriterSession{Writer: "w", SessionEpoch: 2}).Fence.Floor)
	require.EqualValues(t, uint64(math.MaxUint64), must(t, &s, api.Drop{Kind: api.KindWriter, Name: "w"}).Fence.Floor)
	require.Len(t, must(t, &s, api.Drop{Kind: api.KindFeed, Name: "a.f"}).Fence.Ranges, 2)
}

func TestAWipedNodeTakesItsFormerPlaceButIsNoFounder(t *testing.T) {
	s := withNodes()
	must(t, &s, api.CreateDomain{Name: "a"}, api.CreateFeed{Name: "a.f"})
	s = Register(s, Registration{Store: StoreID{9}, Name: "node-2", Addr: "addr"}, 0)

	feed, _ := s.Feed("a.f")
	require.Equal(t, []StoreID{{1}, {9}, {3}}, s.RangesOf(feed.ID)[0].Stores)
	require.Equal(t, stores, s.RangesOf(feed.ID)[0].Founders)
	require.Equal(t, 3, s.Nodes.Len())
}

// Names are dropped and reused, and the source moves on between pages.
func TestAMirrorThatPagesEndsEqualToItsSource(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		source, mirror := withNodes(), State{}
		change := func() {
			domain := fmt.Sprint("d", random.IntN(2))
			feed, writer := fmt.Sprint(domain, ".f", random.IntN(3)), fmt.Sprint("w", random.IntN(3))
			commands := []api.Command{
				api.CreateDomain{Name: domain}, api.CreateFeed{Name: feed}, api.CreateWriter{Name: writer, Feed: feed},
				api.OpenWriterSession{Writer: writer},
				api.Drop{Kind: api.KindDomain, Name: domain}, api.Drop{Kind: api.KindFeed, Name: feed},
				api.Drop{Kind: api.KindWriter, Name: writer},
			}
			_, _ = try(&source, commands[random.IntN(len(commands))])
		}
		for range 10 {
			for range random.IntN(30) {
				change()
			}
			for complete := false; !complete; {
				change()
				delta := source.Delta(mirror.Change, 1+random.IntN(3))
				mirror = mirror.Merge(delta)
				complete = delta.Complete()
			}
			require.Equal(t, source.Delta(0, math.MaxInt), mirror.Delta(0, math.MaxInt), "seed %d", seed)
			require.Equal(t, slices.Collect(source.Feeds.All()), slices.Collect(mirror.Feeds.All()), "seed %d", seed)
			require.Equal(t, slices.Collect(source.Writers.All()), slices.Collect(mirror.Writers.All()), "seed %d",
				seed)
		}
	}
}
