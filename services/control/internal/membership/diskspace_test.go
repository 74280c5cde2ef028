package membership

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAChangeThatNeedsAFullDiskIsRefusedUnlessItMakesRoom(t *testing.T) {
	// Each letter is a voter: one with room, one that is full, or one that is silent.
	for voters, refused := range map[string]bool{
		"rrr": false, "rrf": false, "rss": false, "rrrff": false,
		"rff": true, "fff": true, "rfs": true,
	} {
		var servers []Server
		var reports []Report
		for i, state := range voters {
			id := NewServerID(string(rune('a'+i)), uuid.New())
			servers = append(servers, Server{ID: id, Votes: true})
			switch state {
			case 'r':
				reports = append(reports, Report{ID: id, DiskBytes: 1 << 30, FreeBytes: MinFreeBytes})
			case 'f':
				reports = append(reports, Report{ID: id, DiskBytes: 1 << 30})
			}
		}
		require.NoError(t, RequireDiskSpace(api.Drop{}, servers, reports), voters)
		err := RequireDiskSpace(api.CreateFeed{}, servers, reports)
		if refused {
			require.ErrorIs(t, err, api.DiskFull, voters)
		} else {
			require.NoError(t, err, voters)
		}
	}
}
