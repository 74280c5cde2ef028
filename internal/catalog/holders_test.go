package catalog

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestADrainingIndexNodeHoldsCopiesOnlyIfItIsNeeded(t *testing.T) {
	var s State
	for _, name := range []string{"a", "b", "c"} {
		s = ApplyIndexReport(s, IndexReport{Register: &IndexRegistration{Name: name}})
	}
	row := s.withHolders(Rowset{Meta: Meta{ID: uuid.New()}})
	s = ApplyIndexReport(s, IndexReport{Drain: &IndexDrain{Name: "c", Draining: true}})
	require.ElementsMatch(t, []string{"a", "b", "c"}, s.withHolders(row).Holders)

	s = ApplyIndexReport(s, IndexReport{Register: &IndexRegistration{Name: "d"}})
	s = ApplyIndexReport(s, IndexReport{Register: &IndexRegistration{Name: "c", Addr: "elsewhere"}})
	require.ElementsMatch(t, []string{"a", "b", "d"}, s.withHolders(row).Holders)
}

func TestNewIndexNodesTakeTheirShareOneCopyAtATime(t *testing.T) {
	var s State
	register := func(names ...string) {
		for _, name := range names {
			s = ApplyIndexReport(s, IndexReport{Register: &IndexRegistration{Name: name}})
		}
	}
	register("a", "b", "c")
	const stores = 600
	var ids []uuid.UUID
	for n := range stores {
		ids = append(ids, uuid.NewSHA1(uuid.Nil, fmt.Append(nil, n)))
		s.putRowset(s.withHolders(Rowset{Meta: Meta{ID: ids[n], Name: fmt.Sprint("s", n)}}))
	}
	register("d", "e", "f")
	holds, leads := map[string]int{}, map[string]int{}
	for _, id := range ids {
		for range Copies + 1 {
			before, _ := s.Rowset(id)
			report := IndexReport{Whole: &WholeRowset{Rowset: id, Seen: before.Change}}
			s = ApplyIndexReport(ApplyIndexReport(s, report), report)
			after, _ := s.Rowset(id)
			require.Contains(t, before.Holders, after.Holders[0], "calls would go to an empty copy")
			require.Len(t, after.Holders, Copies)
			newcomers := slices.DeleteFunc(slices.Clone(after.Holders), func(name string) bool {
				return slices.Contains(before.Holders, name)
			})
			require.LessOrEqual(t, len(newcomers), 1)
		}
		row, _ := s.Rowset(id)
		require.Equal(t, row.Holders, s.Spread(row))
		leads[row.Holders[0]]++
		for _, name := range row.Holders {
			holds[name]++
		}
	}
	for node := range s.IndexNodes.All() {
		require.InEpsilon(t, stores*Copies/6, holds[node.Name], 0.25)
		require.InEpsilon(t, stores/6, leads[node.Name], 0.25)
	}
}
