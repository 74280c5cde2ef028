package core

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/prototype"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the test that plants records")
	seeds     = flag.Uint64("seeds", 25, "how many seeds the test that plants records plays")
)

// rule is a grant or a denial of read, as the model has it.
type rule struct {
	deny    bool
	pattern string
	// followed are the Feeds that a denial matched when they were renamed.
	followed map[uuid.UUID]bool
}

func (r rule) matches(name string) bool {
	prefix, wild := strings.CutSuffix(r.pattern, "*")
	return name == r.pattern || wild && strings.HasPrefix(name, prefix)
}

// role is a Role with one key.
type role struct {
	name      string
	principal Principal
	caller    catalog.Caller
	revoked   bool
	rules     []rule
}

// The model. A key may have a byte if it may use the name by which it asks, and is not denied the Feed in which the
// byte was planted.

func (r *role) mayUse(name string) bool {
	return !r.revoked && slices.ContainsFunc(r.rules, func(g rule) bool { return !g.deny && g.matches(name) })
}

func (r *role) isDenied(id uuid.UUID, name string) bool {
	return slices.ContainsFunc(r.rules, func(d rule) bool { return d.deny && (d.matches(name) || d.followed[id]) })
}

// story is one seed's Riverbed.
type story struct {
	*plantedGateway
	random *rand.Rand
	roles  []*role
	// names has the last name of every Feed, store and Index, and upstream all that was ever joined to its input.
	names    map[uuid.UUID]string
	upstream map[uuid.UUID]map[uuid.UUID]bool
	// history is what has been applied, for a failure's message.
	history []string
	// served and withheld count, by route, the reads of something that held planted bytes.
	served, withheld map[string]int
}

var (
	feedNames  = []string{"a.f", "a.g", "a.h", "b.f", "b.g", "b.x.f", prototype.FeedName(plantedStream)}
	storeNames = []string{"a.s", "a.t", "b.s"}
	pipeNames  = []string{"a.p", "a.q", "a.r", "b.p", "b.q"}
	patterns   = slices.Concat(feedNames, storeNames, []string{"a.*", "b.*", "b.x.*", "prototype.*"})
)

func pick[T any](s *story, from ...T) T { return from[s.random.IntN(len(from))] }

func TestNoRouteGivesAPlantedByteToAKeyThatIsDeniedIt(t *testing.T) {
	served, withheld := map[string]int{}, map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := &story{
				plantedGateway: newPlantedGateway(t), random: rand.New(rand.NewPCG(seed, 0)),
				names: map[uuid.UUID]string{}, upstream: map[uuid.UUID]map[uuid.UUID]bool{},
				served: served, withheld: withheld,
			}
			defer func() {
				if t.Failed() {
					t.Logf("replay with -seed %d -seeds 1, which ran:\n%s", seed, strings.Join(s.history, "\n"))
				}
			}()
			s.play()
		})
	}
	if *seeds < 10 {
		return // too few to meet every route
	}
	for name := range readRoutes {
		require.Positive(t, served[name], "%s never gave a planted byte", name)
		require.Positive(t, withheld[name], "%s was never asked for a denied byte", name)
	}
}

func (s *story) play() {
	for _, name := range []string{"x", "y", "z"} {
		r := &role{name: name, principal: s.key(name)}
		r.caller = r.principal.identity.Caller()
		s.roles = append(s.roles, r)
		for _, pattern := range []string{"a.*", "b.*", "prototype.*"} {
			s.addRule(r, rule{pattern: pattern})
		}
	}
	for _, name := range feedNames[1:] {
		s.try(catalog.Caller{}, "CREATE FEED "+name)
	}
	for range 6 {
		for range 10 {
			s.step()
			s.note()
			s.copyRecords(s.mustHaveStopped)
		}
		s.plant()
		s.copyRecords(s.mustHaveStopped)
		for _, r := range s.roles {
			s.readEverything(r)
		}
	}
}

func (s *story) try(caller catalog.Caller, statement string) bool {
	applied := s.apply(caller, statement) == nil
	if applied {
		s.history = append(s.history, statement)
	}
	return applied
}

func (r rule) clause() string {
	if r.deny {
		return "DENY READ ON NAMESPACE " + r.pattern
	}
	return "MANAGE ON NAMESPACE " + r.pattern
}

func (s *story) addRule(r *role, g rule) {
	statement := g.clause() + " TO ROLE " + r.name
	if !g.deny {
		statement = "GRANT " + statement
	}
	if s.try(catalog.Caller{}, statement) {
		g.followed = map[uuid.UUID]bool{}
		r.rules = append(r.rules, g)
	}
}

// step makes one random change. Many are refused, which changes nothing.
func (s *story) step() {
	r := pick(s, s.roles...)
	caller := pick(s, catalog.Caller{}, r.caller)
	feed, other := pick(s, feedNames...), pick(s, feedNames...)
	store, pipe := pick(s, storeNames...), pick(s, pipeNames...)
	domain, _, _ := strings.Cut(feed, ".")
	own := domain + pipe[1:] // a name in the Feed's Domain
	switch n := s.random.IntN(100); {
	case n < 10:
		s.addRule(r, rule{deny: true, pattern: pick(s, feed, feed, pick(s, patterns...))})
	case n < 13:
		s.addRule(r, rule{pattern: pick(s, patterns...)})
	case n < 19 && len(r.rules) > 0:
		at := s.random.IntN(len(r.rules))
		require.True(s.t, s.try(catalog.Caller{}, "REVOKE "+r.rules[at].clause()+" FROM ROLE "+r.name))
		r.rules = slices.Delete(r.rules, at, at+1)
	case n < 20:
		r.revoked = s.try(catalog.Caller{}, "REVOKE API KEY "+r.name) || r.revoked
	case n < 36:
		s.rename(caller, pick(s, [3]string{"FEED", feed, other}, [3]string{"FEED", feed, other},
			[3]string{"STATESTORE", store, pick(s, storeNames...)}))
	default:
		from := fmt.Sprintf("CREATE PIPE %s FROM FEED %s ", own, feed)
		s.try(caller, pick(s,
			"CREATE FEED "+feed, "DROP FEED "+feed, "DROP FEED "+feed,
			"DEFINE STATESTORE "+store+" FROM FEED "+feed+" KEYS k = KEY", "DROP STATESTORE "+store,
			"CREATE INDEX "+own+" ON "+feed+" FIELDS KEY",
			"CREATE SUBSCRIPTION "+domain+".all FROM DOMAIN "+domain, "DROP SUBSCRIPTION "+domain+".all",
			"CREATE PIPE "+pipe+" FROM SUBSCRIPTION "+domain+".all TO FEED "+other,
			from+"TO FEED "+other, from+"WINDOW 1m COUNT",
			from+"TO FEED "+other+" ENRICH STATESTORE "+store+" BY KEY MISS QUARANTINE "+pick(s, feedNames...),
			"DROP PIPE "+pipe, "DROP PIPE "+own,
		))
	}
}

func (s *story) rename(caller catalog.Caller, words [3]string) {
	kind, from, to := words[0], words[1], words[2]
	feed, _ := s.control.State().Feeds.Named(from)
	store, _ := s.control.State().StateStores.Named(from)
	if !s.try(caller, "RENAME "+kind+" "+from+" TO "+to) {
		return
	}
	for _, r := range s.roles {
		for _, denial := range r.rules {
			if denial.matches(from) {
				denial.followed[feed.ID], denial.followed[store.ID] = true, true
			}
		}
	}
}

// note learns the names and the wiring that the last change has left.
func (s *story) note() {
	state := s.control.State()
	join := func(from, to uuid.UUID) {
		if s.upstream[to] == nil {
			s.upstream[to] = map[uuid.UUID]bool{}
		}
		s.upstream[to][from] = true
	}
	for feed := range state.Feeds.All() {
		s.names[feed.ID] = feed.Name
	}
	for _, flow := range s.flows() {
		for _, from := range flow.from {
			for _, to := range flow.to {
				join(from, to)
			}
		}
	}
	for rowset := range state.RowsetsSince(0) {
		s.names[rowset.ID] = rowset.Name
	}
}

// mustHaveStopped reports whether the model keeps a copy's owner from one of its sources.
func (s *story) mustHaveStopped(owner, source uuid.UUID) bool {
	row, _ := s.control.State().Roles.Get(owner)
	at := slices.IndexFunc(s.roles, func(r *role) bool { return r.name == row.Name })
	return at >= 0 && (s.roles[at].revoked || s.roles[at].isDenied(source, s.names[source]))
}

// isNearDenial reports whether the Role is denied anything that could ever have reached a resource.
func (s *story) isNearDenial(r *role, id uuid.UUID, seen map[uuid.UUID]bool) bool {
	seen[id] = true
	for from := range s.upstream[id] {
		if !seen[from] && s.isNearDenial(r, from, seen) {
			return true
		}
	}
	return r.isDenied(id, s.names[id])
}

func (s *story) readEverything(r *role) {
	for _, name := range slices.Sorted(maps.Keys(readRoutes)) {
		route := readRoutes[name]
		for _, place := range route.places(s.plantedGateway) {
			request := s.begin(r.principal)
			answer, err := route.read(s.plantedGateway, request, place)
			request.End()
			got := plantedIn(answer)
			about := fmt.Sprintf("Role %s, by %s of %s (%v)", r.name, name, place.name, err)

			isDenied := func(mark string) bool { return r.isDenied(s.plantedAt[mark], s.names[s.plantedAt[mark]]) }
			require.False(s.t, slices.ContainsFunc(got, isDenied), "%s got a denied byte", about)
			require.True(s.t, len(got) == 0 || r.mayUse(place.name), "%s got bytes without a grant", about)

			held := s.held[place.id]
			nearDenial := s.isNearDenial(r, place.id, map[uuid.UUID]bool{})
			if place.whole && r.mayUse(place.name) && !nearDenial {
				require.ElementsMatch(s.t, held, got, "%s is allowed", about)
			}
			if len(got) > 0 {
				s.served[name]++
			} else if !place.whole || slices.ContainsFunc(held, isDenied) {
				s.withheld[name]++
			}
		}
	}
}

// A new operation whose answer can hold bytes must be given a route.
func TestEveryOperationThatReturnsBytesIsAskedForPlantedOnes(t *testing.T) {
	// These are an administrator's, who can lift any denial.
	exempt := []string{"Profile", "HotKeys"}
	for method := range reflect.TypeFor[*Request]().Methods() {
		if method.Type.NumOut() == 0 || !holdsBytes(method.Type.Out(0), map[reflect.Type]bool{}) {
			continue
		}
		hasRoute := slices.ContainsFunc(slices.Collect(maps.Keys(readRoutes)), func(route string) bool {
			return strings.Fields(route)[0] == method.Name
		})
		require.True(t, hasRoute || slices.Contains(exempt, method.Name), method.Name)
	}
}

func holdsBytes(t reflect.Type, seen map[reflect.Type]bool) bool {
	if t == reflect.TypeFor[Records]() || t == reflect.TypeFor[[]byte]() || t == reflect.TypeFor[api.Result]() {
		return true
	}
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return holdsBytes(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if holdsBytes(field.Type, seen) {
				return true
			}
		}
	default:
	}
	return false
}
