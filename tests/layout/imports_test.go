// Package layout holds the rules for what may import what, and checks the links of the docs.
package layout

import (
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/whitewater-go/whitewater/"

// list maps each package that matches the pattern to a field of `go list`.
func list(t *testing.T, pattern, field string) map[string][]string {
	t.Helper()
	output, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+pattern).Output()
	require.NoError(t, err)
	packages := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, "./")) {
		names := strings.Fields(line)
		packages[names[0]] = names[1:]
	}
	require.NotEmpty(t, packages)
	return packages
}

func under(name string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		return name == root || strings.HasPrefix(name, root+"/")
	})
}

func TestImportsPointOneWay(t *testing.T) {
	for name, imports := range list(t, "...", "Imports") {
		for _, imported := range imports {
			switch {
			case under(imported, "./services") && under(name, "./services"):
				ownService := "./" + path.Join(strings.Split(name, "/")[:3]...)
				require.True(t, under(imported, ownService), "%s imports another service, %s", name, imported)
			case under(imported, "./services"):
				mayRunServices := under(name, "./cmd/whitewater", "./internal/dev/cluster")
				require.True(t, mayRunServices, "%s imports %s", name, imported)
			case imported == "./internal/dev/cluster":
				mayRunCluster := under(name, "./cmd/whitewater", "./pkg/wwtest", "./tests")
				require.True(t, mayRunCluster, "%s imports %s, and so every service", name, imported)
			case imported == "./pkg/wwtest":
				require.True(t, under(name, "./tests"), "%s imports %s outside its tests", name, imported)
			case imported == "./internal/dev/storedtest":
				require.Failf(t, "only tests may import storedtest", "%s imports it", name)
			case name == "./pkg/api":
				require.False(t, under(imported, "."), "%s imports %s", name, imported)
			}
		}
	}
}

func TestTheClientReachesNoServerDependency(t *testing.T) {
	const otel = "go.opentelemetry.io/otel/"
	allowed := []string{
		"./pkg/api", "./pkg/client/codec",
		"./internal/format/batch", "./internal/format/order",
		"./internal/format/pane", "./internal/format/stream", "./internal/format/wire",
		"./internal/transport/duplex", "./internal/retry", "github.com/cenkalti/backoff",
		"github.com/google/uuid", "github.com/cespare/xxhash", "github.com/segmentio", "golang.org/x/sys/cpu",
		"github.com/zeebo/blake3",
		// The OpenTelemetry API, without its SDK or any exporter.
		"./internal/telemetry/tracing",
		otel + "trace", otel + "attribute", otel + "codes", otel + "propagation",
		otel + "baggage", otel + "semconv", otel + "internal",
	}
	// Each heavy codec may have its format's library, and nothing else may.
	libraries := map[string][]string{
		"./pkg/client/codec/protobuf": {"google.golang.org/protobuf"},
		"./pkg/client/codec/avro": {
			"github.com/hamba/avro", "github.com/json-iterator", "github.com/modern-go",
			"github.com/go-viper/mapstructure",
		},
	}
	for name, dependencies := range list(t, "pkg/client/...", "Deps") {
		for _, dependency := range dependencies {
			if first, _, _ := strings.Cut(dependency, "/"); strings.Contains(first, ".") {
				permitted := under(dependency, allowed...) || under(dependency, libraries[name]...)
				require.True(t, permitted, "%s depends on %s", name, dependency)
			}
		}
	}
}

// Only wwctl reads and writes files, so the server carries none of their libraries.
func TestTheServerReachesNoFileFormat(t *testing.T) {
	forFiles := []string{"./internal/files", "github.com/parquet-go", "golang.org/x/text/encoding/htmlindex"}
	for name, dependencies := range list(t, "cmd/whitewater", "Deps") {
		for _, dependency := range dependencies {
			assert.False(t, under(dependency, forFiles...), "%s depends on %s", name, dependency)
		}
	}
}

// layers are the folders of internal/ that build on one another, lowest first.
var layers = []string{"value", "format", "catalog", "rpc", "transport", "remote"}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return under(name, "./internal/"+layer) })
}

func TestALayerReachesOnlyLowerOnes(t *testing.T) {
	seen := map[int]bool{}
	for name, dependencies := range list(t, "internal/...", "Deps") {
		layer := layerOf(name)
		if layer < 0 {
			continue
		}
		seen[layer] = true
		for _, dependency := range dependencies {
			require.LessOrEqual(t, layerOf(dependency), layer, "%s depends on %s", name, dependency)
		}
	}
	require.Len(t, seen, len(layers))
}

// pure are the packages that only decide, with all that lie below them. ARCHITECTURE.md marks them with a star.
var pure = map[string][]string{
	"./internal": {
		"value", "format", "catalog", "wcl", "rpc", "dev/history", "files/tabular", "postgres/capture",
	},
	"./services/autoscaler/internal": {"plan"},
	"./services/control/internal":    {"command", "membership", "placement"},
	"./services/gateway/internal":    {"core/diagnose", "httpapi/frames", "httpapi/openapi"},
	"./services/index/internal":      {"engine"},
	"./services/pipes/internal":      {"operate", "totals", "recall", "journal"},
	"./services/storage/internal":    {"replica", "dedup", "closedtime", "heat", "entry", "progress"},
}

func TestPurePackagesTouchNoDiskOrSocket(t *testing.T) {
	packages := list(t, "...", "Imports")
	roots := []string{"./pkg/api"}
	for folder, names := range pure {
		for _, name := range names {
			root := folder + "/" + name
			exists := func(name string) bool { return under(name, root) }
			require.True(t, slices.ContainsFunc(slices.Collect(maps.Keys(packages)), exists), "%s is gone", root)
			roots = append(roots, root)
		}
	}
	for name, imports := range packages {
		if !under(name, roots[1:]...) {
			continue
		}
		for _, imported := range imports {
			// Package url only parses text, and the OpenAPI document only names methods and statuses.
			harmless := imported == "net/url" || imported == "net/http" && path.Base(name) == "openapi"
			touches := under(imported, "os", "net", "syscall") && !harmless
			impure := under(imported, ".") && !under(imported, roots...)
			assert.False(t, touches || impure, "%s imports %s", name, imported)
		}
	}
}

func TestTheServerHasNoPostgreSQLDriver(t *testing.T) {
	for _, dependency := range list(t, "cmd/whitewater", "Deps")["./cmd/whitewater"] {
		require.False(t, under(dependency, "github.com/jackc"), "the server depends on %s", dependency)
	}
}
