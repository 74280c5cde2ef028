package layout

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	gatewayInternal = "./services/gateway/internal/"
	gatewayCore     = gatewayInternal + "core"
)

// Every folder beside core is a front door, so a new one is held to the rule from its first file.
func TestAFrontDoorReachesTheRiverbedOnlyThroughCore(t *testing.T) {
	// These can read the catalog or call another service, and ask nobody's rights.
	unchecked := []string{"./internal/catalog", "./internal/rpc", "./internal/transport", "./internal/remote",
		"./internal/telemetry/profile"}
	packages := list(t, "services/gateway/internal/...", "Imports")
	require.Contains(t, packages[gatewayInternal+"httpapi"], gatewayCore)

	for name, imports := range packages {
		if under(name, gatewayCore) {
			continue
		}
		folder, _, _ := strings.Cut(strings.TrimPrefix(name, gatewayInternal), "/")
		for _, imported := range imports {
			assert.False(t, under(imported, unchecked...), "%s goes around core, to %s", name, imported)
			if under(imported, "./services/gateway") {
				allowed := imported == gatewayCore || under(imported, gatewayInternal+folder)
				assert.True(t, allowed, "%s imports %s, which is neither core nor its own", name, imported)
			}
		}
	}
}

func TestTheGatewaysCoreKnowsNoFrontDoor(t *testing.T) {
	for name, imports := range list(t, "services/gateway/internal/core/...", "Imports") {
		for _, imported := range imports {
			frontDoor := under(imported, "./services/gateway") && !under(imported, gatewayCore)
			assert.False(t, frontDoor || under(imported, "net/http"), "%s imports %s", name, imported)
		}
	}
}
