package membership

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc"
)

func TestARiverbedIsFoundedOnlyIfEveryVoterIsEmpty(t *testing.T) {
	require.True(t, MayFound([]Report{{ID: "a/1"}, {ID: "b/1"}, {ID: "c/1"}}, 3))
	require.False(t, MayFound([]Report{{ID: "a/1"}, {ID: "b/1"}}, 3), "the silent voter may hold the catalog")
	require.False(t, MayFound([]Report{{ID: "a/1"}, {ID: "b/1"}, {ID: "c/1", LastIndex: 9}}, 3))
}

func TestAWipedVoterVotesOnlyOnceItHasCaughtUp(t *testing.T) {
	step := func(lastIndex uint64, group ...Server) [2]string {
		action, id := NextChange(append(group, Server{"a/1", true}), []Report{{ID: "a/1", LastIndex: 9}, {ID: "c/2", LastIndex: lastIndex}}, 9)
		return [2]string{string(action), string(id)}
	}
	require.Equal(t, [2]string{string(Remove), "c/1"}, step(0, Server{"c/1", true}))
	require.Equal(t, [2]string{string(AddLearner), "c/2"}, step(0))
	require.Equal(t, [2]string{string(Keep), ""}, step(8, Server{"c/2", false}))
	require.Equal(t, [2]string{string(Promote), "c/2"}, step(9, Server{"c/2", false}))
}

func TestMembersFadeWhenSilentAndGoWhenTheyLeave(t *testing.T) {
	var roster Roster
	start, member := time.Unix(0, 0), rpc.Member{Instance: uuid.New()}
	roster.Hear(member, start)
	require.Len(t, roster.Present(start.Add(AbsentAfter)), 1)
	require.Empty(t, roster.Present(start.Add(AbsentAfter+1)))
	require.Len(t, roster.Known(start.Add(ExpireAfter)), 1)
	require.Empty(t, roster.Known(start.Add(ExpireAfter+1)))

	roster.Miss(member.Instance)
	require.Empty(t, roster.Present(start))
	roster.Hear(member, start)
	require.Len(t, roster.Present(start), 1)

	member.Leaving = true
	roster.Hear(member, start)
	require.Empty(t, roster.Known(start))
}
