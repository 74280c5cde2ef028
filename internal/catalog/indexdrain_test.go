package catalog

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestADrainingIndexNodeHoldsCopiesOnlyIfItIsNeeded(t *testing.T) {
	var s State
	for _, name := range []string{"a", "b", "c"} {
		s = Inform(s, IndexNews{Register: &IndexRegistration{Name: name}})
	}
	row := s.held(Rowset{Meta: Meta{ID: uuid.New()}})
	s = Inform(s, IndexNews{Drain: &IndexDrain{Name: "c", Draining: true}})
	require.ElementsMatch(t, []string{"a", "b", "c"}, s.held(row).Holders)

	s = Inform(s, IndexNews{Register: &IndexRegistration{Name: "d"}})
	s = Inform(s, IndexNews{Register: &IndexRegistration{Name: "c", Addr: "elsewhere"}})
	require.ElementsMatch(t, []string{"a", "b", "d"}, s.held(row).Holders)
}
