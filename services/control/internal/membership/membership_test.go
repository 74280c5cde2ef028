package membership

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

func TestARiverbedIsFoundedOnlyIfEveryVoterIsEmpty(t *testing.T) {
	three, four := []string{"a", "b", "c"}, []string{"a", "b", "c", "d"}
	a := Report{ID: "a/1", Listed: three}
	b := Report{ID: "b/1", Listed: three}
	c := Report{ID: "c/1", Listed: three}
	d := Report{ID: "d/1", Listed: four}
	require.Equal(t, []ServerID{"a/1", "b/1", "c/1"}, BootstrapVoters([]Report{a, b, c, d}, three))
	require.Nil(t, BootstrapVoters([]Report{a, b, d}, three), "the silent voter may hold the catalog")
	require.Nil(t, BootstrapVoters([]Report{a, b, c, d}, four), "the others may be founding a group of three")
	d.LastIndex = 9
	require.Nil(t, BootstrapVoters([]Report{a, b, c, d}, three))
	c.LastIndex = 9
	require.Nil(t, BootstrapVoters([]Report{a, b, c}, three))
}

func TestOnlyAStoppedVoterWithASuccessorIsRemoved(t *testing.T) {
	group := []Server{{"a/1", true}, {"b/1", true}, {"c/1", true}, {"d/1", false}}
	_, err := MayRemove(group, nil, "c")
	require.ErrorContains(t, err, "start its successor first")
	group[3].Votes = true
	_, err = MayRemove(group, []Report{{ID: "c/1"}}, "c")
	require.ErrorContains(t, err, "stop it first")
	id, err := MayRemove(group, nil, "c")
	require.NoError(t, err)
	require.Equal(t, ServerID("c/1"), id)
}

func TestAWipedVoterVotesOnlyOnceItHasCaughtUp(t *testing.T) {
	step := func(lastIndex uint64, group ...Server) [2]string {
		action, id := NextChange(append(group, Server{"a/1", true}),
			[]Report{{ID: "a/1", LastIndex: 9}, {ID: "c/2", LastIndex: lastIndex}}, 9)
		return [2]string{string(action), string(id)}
	}
	require.Equal(t, [2]string{string(Remove), "c/1"}, step(0, Server{"c/1", true}))
	require.Equal(t, [2]string{string(AddLearner), "c/2"}, step(0))
	require.Equal(t, [2]string{string(Keep), ""}, step(8, Server{"c/2", false}))
	require.Equal(t, [2]string{string(Promote), "c/2"}, step(9, Server{"c/2", false}))
}

func TestMembersFadeWhenSilentAndGoWhenTheyLeave(t *testing.T) {
	var roster Roster
	start, member := time.Unix(0, 0), controlrpc.Member{Instance: uuid.New()}
	roster.Record(member, start)
	require.Len(t, roster.Present(start.Add(AbsentAfter)), 1)
	require.Empty(t, roster.Present(start.Add(AbsentAfter+1)))
	require.Len(t, roster.Known(start.Add(ExpireAfter)), 1)
	require.Empty(t, roster.Known(start.Add(ExpireAfter+1)))

	roster.MarkUnresponsive(member.Instance)
	require.Empty(t, roster.Present(start))
	roster.Record(member, start)
	require.Len(t, roster.Present(start), 1)

	member.Leaving = true
	roster.Record(member, start)
	require.Empty(t, roster.Known(start))
}
