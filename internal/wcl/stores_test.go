package wcl

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestStoreAndIndexStatementsLowerToTheirCommands(t *testing.T) {
	text, feedScope := api.TextValue, api.Scope{Kind: api.KindFeed, Name: "a.f"}
	get := func(mode api.QueryMode, match api.Match) api.GetIndex {
		return api.GetIndex{Index: "a.i", Predicate: api.Predicate{mode: match}}
	}
	for script, want := range map[string]api.Command{
		"define statestore a.s keys team, mail unique": api.DefineStateStore{
			Name:      "a.s",
			Source:    api.StoreSource{Kind: api.SourceManual},
			NamedKeys: []api.NamedKey{{Name: "team"}, {Name: "mail", Unique: true}},
		},
		`DEFINE STATESTORE a.s FROM FEED a.f COLUMNS key STRING NOT NULL, n INTEGER PRIMARY KEY key, n
			KEYS key = KEY UNIQUE CHANGELOG BYTES 9`: api.DefineStateStore{
			Name: "a.s", Source: api.StoreSource{Kind: api.SourceFeed, Feed: "a.f"}, ChangelogBytes: 9,
			NamedKeys: []api.NamedKey{{Name: "key", Unique: true, Extractor: new(api.KeyField())}},
			Schema: &api.RowSchema{
				Columns: []api.Column{
					{Name: "key", Type: api.ColumnString, NotNull: true},
					{Name: "n", Type: api.ColumnInteger},
				},
				PrimaryKey: []string{"key", "n"},
			},
		},
		"CREATE UNIQUE INDEX a.by.key ON a.f FIELDS KEY, METADATA 'a b', JSON $.c": api.DefineIndex{
			Name:   "a.by.key",
			Feed:   "a.f",
			Unique: true,
			Fields: []api.Field{api.KeyField(), api.MetadataField("a b"), api.JSONField("$.c")},
		},
		"DEFINE STATESTORE a.s EXPIRE AFTER 1h": api.DefineStateStore{
			Name: "a.s", Source: api.StoreSource{Kind: api.SourceManual}, Expire: time.Hour,
		},
		"ALTER STATESTORE a.s ADD COLUMN n INTEGER": api.AlterStateStore{
			Name: "a.s", AddColumns: []api.Column{{Name: "n", Type: api.ColumnInteger}},
		},
		"ALTER STATESTORE a.s SET EXPIRE NEVER": api.AlterStateStore{Name: "a.s", Expire: new(time.Duration)},
		"INSPECT UNFIT FOR INDEX a.i":           api.InspectCollisions{Kind: api.KindIndex, Name: "a.i", Unfit: true},
		"REBUILD INDEXES IN SPACE a FORCE":      api.RebuildIndexesInDomain{Domain: "a", Force: true},
		"GET INDEX a.i EQ 'bytes', bytes": get(api.ModeExact, api.Match{
			Values: []api.Value{api.TextValue("bytes"), api.TextValue("bytes")},
		}),
		`GET INDEX a.i EQ -4, true, NULL, B64 'AQI=',
			TEXT 7, 'o''slo', BYTES k, ''`: get(api.ModeExact, api.Match{Values: []api.Value{
			api.UntypedValue("-4"), api.BoolValue(true), {}, api.BytesValue([]byte{1, 2}), text("7"), text("o'slo"),
			api.BytesValue([]byte("k")), text(""),
		}}),
		"GET INDEX a.i PREFIX oslo MATCH ka": get(api.ModePrefix, api.Match{
			Leading: []api.Value{text("oslo")}, PartialText: new("ka"),
		}),
		"GET INDEX a.i PREFIX oslo RANGE 1 TO 2": get(api.ModeRange, api.Match{
			Leading: []api.Value{text("oslo")},
			Lower:   &api.Bound{Value: api.UntypedValue("1")},
			Upper:   &api.Bound{Value: api.UntypedValue("2")},
		}),
		"GET INDEX a.i EQ 0150, 4.50, 9223372036854775808, NUMBER 007, number, 2026-01-31T08:00:00Z": get(
			api.ModeExact, api.Match{Values: []api.Value{
				api.UntypedValue("0150"), api.UntypedValue("4.50"), api.UntypedValue("9223372036854775808"),
				api.IntValue(7), text("number"), text("2026-01-31T08:00:00Z"),
			}}),
		"GET INDEX a.i TO m": get(api.ModeOpenRange, api.Match{Upper: &api.Bound{Value: text("m")}}),
		"SCAN STATESTORE a.s PREFIX 7, x FROM 7, y COUNT WHERE 'key != \"\"' REVERSE": api.ScanStateStore{
			Store: "a.s", Prefix: []string{"7", "x"}, From: []string{"7", "y"},
			IndexPaging: api.IndexPaging{RowOptions: api.RowOptions{Where: `key != ""`, Reverse: true, Count: true}},
		},
		"SCAN FEED a.f REVERSE KEY k WHERE 'payload > 1' LIMIT 2 THROUGH c": api.ScanFeed{
			QueryRecords: api.QueryRecords{
				Feed: "a.f", Key: []byte("k"), Where: "payload > 1", Reverse: true, Limit: 2, Through: "c",
			},
		},
		"GET INDEX a.i WAIT 9 STRICT LIMIT 2": api.GetIndex{
			Index:     "a.i",
			Predicate: api.Predicate{api.ModePrefix: {}},
			IndexPaging: api.IndexPaging{
				Limit: new(int64(2)), Strictness: api.Strictness{Strict: true, WaitMillis: new(int64(9))},
			},
		},
		`SET SCHEMA ON FEED a.f VALUE JSON ENFORCED
			KEY CUSTOM x SUBJECT s`: api.SetSchema{Scope: feedScope, Schema: api.Schema{
			Key:   &api.Declaration{Format: "custom.x", Subject: "s"},
			Value: &api.Declaration{Format: "json", Enforced: true},
		}},
		"DROP SCHEMA ON FEED a.f": api.ClearSchema{Scope: feedScope},
	} {
		commands, err := Parse(script)
		require.NoError(t, err, script)
		require.Equal(t, []api.Command{want}, commands, script)
		require.NoError(t, want.Validate(), script)
	}
	for _, script := range []string{
		"GET INDEX a.i RANGE MIN TO 5", "GET INDEX a.i WHERE a WHERE b", "GET INDEX a.i EQ B64 !",
		"GET INDEX a.i EQ",
		"SET SCHEMA ON FEED a.f", "DEFINE STATESTORE a.s COLUMNS a FLOAT", "CREATE INDEX a.i ON a.f",
	} {
		_, err := Parse(script)
		require.ErrorIs(t, err, api.SyntaxError, script)
	}
}

func TestAnEmptySubjectSwallowsNoKeyword(t *testing.T) {
	commands, err := Parse("SET SCHEMA ON FEED a.f VALUE JSON SUBJECT '' ENFORCED")
	require.NoError(t, err)
	require.Equal(t, &api.Declaration{Format: api.FormatJSON, Enforced: true}, commands[0].(api.SetSchema).Schema.Value)
}

func TestAPathMayHoldQuotedNames(t *testing.T) {
	for written, path := range map[string]string{
		`"unit price"`:      `"unit price"`,
		`a."it's, b=c;"[0]`: `a."it's, b=c;"[0]`,
		`tax["no. 1"]`:      `tax["no. 1"]`,
		`$['unit price'].a`: `$["unit price"].a`,
		`'"unit price"'`:    `"unit price"`,
		`"size[*]"`:         `"size[*]"`,
		`inch"`:             `inch"`,
	} {
		commands, err := Parse("DEFINE STATESTORE a.s KEYS k = JSON " + written + `, l = JSON "l"`)
		require.NoError(t, err, written)
		require.Equal(t, path, commands[0].(api.DefineStateStore).NamedKeys[0].Extractor.Path)
	}
	for _, written := range []string{"lines[*].sku", "lines[-1]"} {
		_, err := Parse("CREATE INDEX a.i ON a.f FIELDS JSON " + written)
		require.ErrorContains(t, err, "a path names one value")
	}
}

func TestSizesAndWaitsTakeUnits(t *testing.T) {
	for withUnit, plain := range map[string]string{
		"DEFINE STATESTORE a.s CHANGELOG BYTES 20MB": "DEFINE STATESTORE a.s CHANGELOG BYTES 20000000",
		"GET INDEX a.i STRICT WAIT 1.5s":             "GET INDEX a.i STRICT WAIT 1500",
		"CREATE PIPE a.p FROM FEED a.f COMPUTE n = COUNT LIMIT BYTES 1kB": "CREATE PIPE a.p FROM FEED a.f " +
			"COMPUTE n = COUNT LIMIT BYTES 1000",
	} {
		got, err := Parse(withUnit)
		require.NoError(t, err)
		want, err := Parse(plain)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
