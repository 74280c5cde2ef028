package feeds

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestASearchKeepsItsHighestRankedFailure(t *testing.T) {
	var (
		silent  error = &rpc.UnreachableError{Err: errors.New("connection refused")}
		filling error = &rpc.RedirectError{Reason: "filling"}
		voting  error = &rpc.RedirectError{Reason: "voting"}
		lost    error = api.Errorf(api.Damaged, "most copies are lost")
	)
	for _, c := range []struct {
		heard []error
		want  error
	}{
		{[]error{silent}, silent},
		{[]error{filling, silent}, filling},
		{[]error{silent, filling, voting}, voting},
		{[]error{lost, filling, silent}, lost},
		{[]error{filling, lost, filling}, lost},
	} {
		var search nodeSearch
		for _, failure := range c.heard {
			search.recordFailure(failure)
		}
		require.Same(t, c.want, search.reason, "after %v", c.heard)
	}
}
