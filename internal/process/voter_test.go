package process

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAVoterIsNamedOrIsASeed(t *testing.T) {
	for text, want := range map[string]Voter{
		"a=10.0.0.1:7100": {Name: "a", Host: "10.0.0.1", Port: 7100},
		"control:7100":    {Host: "control", Port: 7100},
	} {
		voter, err := ParseVoter(" " + text) // as after a comma
		require.NoError(t, err)
		require.Equal(t, want, voter)
	}
	for _, text := range []string{"", "a=host", "a=:7100", "=host:7100", "a/b=host:7100", "a=host:70000"} {
		_, err := ParseVoter(text)
		require.ErrorContains(t, err, "name=host:port", text)
	}
}
