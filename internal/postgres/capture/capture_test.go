package capture

import (
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
)

var feedID = uuid.UUID{1}

func docs() Shape {
	return Shape{
		OID: 7, Name: "public.docs", Key: []string{"id"}, KeyNumbers: []int{1}, Files: []uint32{7}, Published: "1/2",
		Columns: []Column{{Name: "id", Type: pgtype.Int4OID}, {Name: "body", Type: pgtype.JSONBOID}},
	}
}

func TestTheStateKeepsItsFormat(t *testing.T) {
	shape := docs()
	shape.Partitioned, shape.Types = true, "ab12"
	shape.Columns = []Column{
		{Name: "id", Type: 1043, Modifier: 12, TypeName: "varchar(8)", Collation: `"C"`, Generated: "upper(a)"},
	}
	progress := &Progress{
		FeedID: feedID, Phase: Copying, Offset: 9, Shape: shape, Lacks: LacksDeletes, FormerKey: []string{"number"},
	}
	storedtest.JSON(t, "state", State{
		Owner: uuid.UUID{2}, Database: "1/1/5", Position: 100, Feeds: map[string]*Progress{"shop.docs": progress},
	})
}

func TestNoTwoRowsShareAKey(t *testing.T) {
	for object, want := range map[string]string{
		`{"id":1042}`:          `1042`,
		`{"id":"a/b \"c\""}`:   `a/b "c"`,
		`{"id":""}`:            `""`,
		`{"id":"\"\""}`:        `""""`,
		`{"id":[1,2]}`:         `[1,2]`,
		`{"body":"1"}`:         `"1"`,
		`{"a":1042,"b":"x"}`:   `1042/x`,
		`{"a":"x/y","b":"z"}`:  `"x/y"/z`,
		`{"a":"x","b":"y/z"}`:  `x/"y/z"`,
		`{"a":"","b":"\"\""}`:  `""/"\"\""`,
		`{"a":1.50,"b":false}`: `1.50/false`,
	} {
		require.Equal(t, want, string(docs().KeyOf([]byte(object))), object)
	}
}

func TestMembersKeepTheirText(t *testing.T) {
	previous := []byte(`{"id":1,"a \"b\"": {"x":  1} ,"n":null,"z":"}"}`)
	filled, ok := Fill([]byte(`{"id":2,"a \"b\"":null,"z":null}`), previous, []string{`a "b"`, "z"})
	require.True(t, ok)
	require.Equal(t, `{"id":2,"a \"b\"": {"x":  1} ,"z":"}"}`, string(filled))
	for _, name := range []string{"n", "new"} {
		_, ok = Fill([]byte(`{"n":null,"new":null}`), previous, []string{name})
		require.False(t, ok, name)
	}
	require.Equal(t, `{"id":1,"z":"}"}`, string(Pick(previous, []string{"z", "id"})))
	for _, foreign := range []string{"", "text", "[1]", `{"x`, `{"x":`} {
		require.Equal(t, "{}", string(Pick([]byte(foreign), []string{"id"})))
	}
}

func TestTablesGetFeedsThatCanBeNamed(t *testing.T) {
	targets, err := Targets("shop", []string{"public.Orders", `"a.b"."Order ""Lines"""`, `"x=y"=z`, "bøker=shop.books"})
	require.NoError(t, err)
	require.Equal(t, []Target{
		{"public.Orders", "shop.orders"}, {`"a.b"."Order ""Lines"""`, "shop.order_lines"},
		{`"x=y"`, "shop.z"}, {"bøker", "shop.books"},
	}, targets)
	for want, args := range map[string][]string{
		"would share the Feed shop.t": {"a.t", "b.t"},
		`--table '"2026"=orders'`:     {`"2026"`},
		"--table 'bøker=orders'":      {"bøker"},
		"not of the form":             {"postgres://app:secret@db/shop"},
	} {
		_, err = Targets("shop", args)
		require.ErrorContains(t, err, want)
	}
}

func TestAStreamWithAHoleIsRefused(t *testing.T) {
	state := State{Owner: uuid.UUID{2}, Database: "a", Position: 100}
	for want, change := range map[string]func(*Server){
		"":                    func(*Server) {},
		"slot s is gone":      func(s *Server) { s.Slot = nil },
		"fell behind":         func(s *Server) { s.Slot.Invalid = true },
		"has moved":           func(s *Server) { s.Slot.Confirmed = 101 },
		"publication s is":    func(s *Server) { s.HasPublication = false },
		"was restored":        func(s *Server) { s.End = 99 },
		"not the database":    func(s *Server) { s.Database = "b" },
		"of another database": func(s *Server) { s.Slot.Foreign = true },
	} {
		server := Server{Database: "a", End: 100, HasPublication: true, Slot: &Slot{Confirmed: 100, Reader: 5}}
		change(&server)
		if err := state.CheckServer("s", server); want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want)
		}
	}
}

func TestOnlyTheStreamRepeatsItsOffsets(t *testing.T) {
	state := State{Feeds: map[string]*Progress{}}
	p := state.Resume("f", feedID, docs(), -1)
	require.Equal(t, Waiting, p.Phase)

	// A copy is killed when some key windows have more of it than the Producer resumes after, or even knows of.
	for _, resumeAfter := range []int64{-1, 5 * offsetGap} {
		p.BeginCopy(docs(), p.Offset)
		stored := max(p.Offset, resumeAfter) + 1_000_000
		state.Resume("f", feedID, docs(), resumeAfter)
		require.Greater(t, p.Offset, stored)
		require.Equal(t, Following, p.Phase, "deletes of the rows that it wrote come from the stream")
		require.Equal(t, LacksRows, p.Lacks)
	}

	p.EndCopy()
	saved := *p
	require.Equal(t, saved, *state.Resume("f", feedID, docs(), p.Offset+500))

	republished := docs()
	republished.Published = "1/3"
	state.Resume("f", feedID, republished, p.Offset+500)
	require.Equal(t, Waiting, p.Phase)
	require.Equal(t, LacksDeletes, p.Lacks)
	require.Greater(t, p.Offset, saved.Offset+1_000_000)

	p.EndCopy()
	require.Equal(t, Waiting, state.Resume("f", uuid.UUID{9}, republished, -1).Phase, "the Feed was made again")
}

func TestWhatTheStreamLeavesOutCallsForACopy(t *testing.T) {
	for _, test := range []struct {
		want   Lack
		change func(*Shape)
	}{
		{LacksNothing, func(s *Shape) { s.Name = "public.renamed" }},
		{LacksShape, func(s *Shape) { s.Columns = s.Columns[:1] }},
		{LacksShape, func(s *Shape) { s.Types = "other" }},
		{LacksShape, func(s *Shape) { s.Files = []uint32{8} }},
		{LacksShape, func(s *Shape) { s.Partitioned, s.Files = true, []uint32{7, 8} }},
		{LacksDeletes, func(s *Shape) { s.Partitioned, s.Files = true, []uint32{8} }},
		{LacksDeletes, func(s *Shape) { s.OID++ }},
	} {
		shape := docs()
		test.change(&shape)
		require.Equal(t, test.want, shape.Since(docs()), "%+v", shape)
	}
}

func relation(keyFlag uint8) *pglogrepl.RelationMessage {
	return &pglogrepl.RelationMessage{Columns: []*pglogrepl.RelationMessageColumn{
		{Name: "id", DataType: pgtype.Int4OID, Flags: keyFlag}, {Name: "body", DataType: pgtype.JSONBOID},
	}}
}

func TestALayoutIsNeverGuessed(t *testing.T) {
	types := []string{"integer", "jsonb"}
	require.True(t, LayoutOf(relation(1), types, docs()).Fits(docs()))
	require.Nil(t, LayoutOf(relation(0), types, docs()), "a delete would not have the key")
	other := docs()
	other.Columns = other.Columns[:1]
	require.False(t, LayoutOf(relation(1), types, other).Fits(other))
	other.Columns = append(other.Columns, Column{Name: "twice", Generated: "id * 2"})
	require.Nil(t, LayoutOf(relation(1), types, other))
}

func TestAnUnchangedValueIsNeverTakenForNull(t *testing.T) {
	layout := LayoutOf(relation(1), []string{"integer", "jsonb"}, docs())
	tuple := func(id string, kind uint8, body string) *pglogrepl.TupleData {
		return &pglogrepl.TupleData{Columns: []*pglogrepl.TupleDataColumn{
			{DataType: 't', Data: []byte(id)}, {DataType: kind, Data: []byte(body)},
		}}
	}
	one, two := pgtype.Text{String: "1", Valid: true}, pgtype.Text{String: "2", Valid: true}
	require.Equal(t, Change{Row: Tuple{one, {}}, Unchanged: []int{1}}, layout.Decode(nil, tuple("1", 'u', "")))
	require.Equal(t, Change{Row: Tuple{one, two}}, layout.Decode(tuple("1", 't', "2"), tuple("1", 'u', "")))
	require.Equal(t, Change{Gone: Tuple{one, {}}, Row: Tuple{two, {}}, Unchanged: []int{1}},
		layout.Decode(tuple("1", 'n', ""), tuple("2", 'u', "")))
}
