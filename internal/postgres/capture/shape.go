// Package capture decides what the rows and changes of a PostgreSQL table become, and when the table must be copied.
//
// It touches no clock, disk or socket: package postgres asks it and acts on the answer.
package capture

import (
	"fmt"
	"slices"
)

// Shape is all that can alter a table's rows, as JSON, without a change in PostgreSQL's stream.
type Shape struct {
	OID uint32 `json:"oid"`
	// Name has the schema, and is quoted for SQL.
	Name        string   `json:"name"`
	Partitioned bool     `json:"partitioned,omitempty"`
	Columns     []Column `json:"columns"`
	// Key names the columns of the primary key. KeyNumbers are their numbers, which outlast a rename.
	Key        []string `json:"key"`
	KeyNumbers []int    `json:"key_numbers"`
	// Types is a hash of the labels and attributes of the types that the columns use, and of how many were dropped.
	Types string `json:"types"`
	// Files hold the table, or its partitions. A rewrite or a TRUNCATE makes new ones.
	Files []uint32 `json:"files"`
	// Published is empty unless the publication has all of the table. It differs once that has been interrupted.
	Published string `json:"published"`
}

// Column is one of a table's.
type Column struct {
	Name     string `json:"name"`
	Type     uint32 `json:"type"`
	Modifier int32  `json:"modifier"`
	// TypeName, Collation and Generated are SQL. The last is the expression of a generated column.
	TypeName  string `json:"type_name"`
	Collation string `json:"collation,omitempty"`
	Generated string `json:"generated,omitempty"`
}

func (c Column) isGenerated() bool { return c.Generated != "" }

// is reports whether the stream would describe the two columns alike.
func (c Column) is(other Column) bool {
	return c.Name == other.Name && c.Type == other.Type && c.Modifier == other.Modifier
}

// streamed are the columns that PostgreSQL sends.
func (s Shape) streamed() []Column {
	return slices.DeleteFunc(slices.Clone(s.Columns), Column.isGenerated)
}

func (s Shape) hasGenerated() bool { return slices.ContainsFunc(s.Columns, Column.isGenerated) }

// Continues reports whether the stream has had all the changes to the table since it had the earlier Shape.
func (s Shape) Continues(earlier Shape) bool {
	return s.OID == earlier.OID && s.Published == earlier.Published
}

// Since says what a Feed lacks that was made from an earlier Shape, and from the stream.
func (s Shape) Since(earlier Shape) Lack {
	gone := func(file uint32) bool {
		_, kept := slices.BinarySearch(s.Files, file)
		return !kept
	}
	switch {
	case !s.Continues(earlier):
		return LacksDeletes
	case s.Partitioned && slices.ContainsFunc(earlier.Files, gone):
		// The stream says nothing of a partition that is dropped, detached or truncated.
		return LacksDeletes
	case !slices.Equal(s.Files, earlier.Files) || !slices.Equal(s.Columns, earlier.Columns) || s.Types != earlier.Types:
		return LacksShape
	case !slices.Equal(s.KeyNumbers, earlier.KeyNumbers):
		return LacksDeletes
	}
	return LacksNothing
}

// Table is what PostgreSQL's catalog says of one.
type Table struct {
	Shape
	// Kind is pg_class.relkind.
	Kind          string `json:"kind"`
	Readable      bool   `json:"readable"`
	DeferrableKey bool   `json:"deferrable_key"`
	// Filtered says that row security would hide rows from the user.
	Filtered bool `json:"filtered"`
	// Parents are the partitioned tables that this one is part of.
	Parents []uint32 `json:"parents"`
	// Unlogged and Unidentified name the table, or a partition, if it is not in the log, or if its replica
	// identity leaves out the primary key.
	Unlogged     string `json:"unlogged"`
	Unidentified string `json:"unidentified"`
}

// Check refuses a table that cannot be followed. That must come before it is published, since PostgreSQL
// refuses every UPDATE and DELETE on a published table that has no replica identity.
func (t Table) Check() error {
	generatedKey := func(c Column) bool { return c.isGenerated() && slices.Contains(t.Key, c.Name) }
	switch {
	case t.Kind != "r" && t.Kind != "p":
		return fmt.Errorf("%s is not a table, so PostgreSQL has no changes of it; name the tables behind it", t.Name)
	case !t.Readable:
		return fmt.Errorf("the PostgreSQL user may not read %s; run GRANT SELECT ON %[1]s TO that user", t.Name)
	case t.Filtered:
		return fmt.Errorf("row security would hide rows of %s from a copy; give the PostgreSQL user BYPASSRLS", t.Name)
	case len(t.Key) == 0:
		return fmt.Errorf("%s has no primary key, which its records need as their key; "+
			"run ALTER TABLE %[1]s ADD PRIMARY KEY (...)", t.Name)
	case t.DeferrableKey:
		return fmt.Errorf("the primary key of %s is deferrable, so two rows can have one key for a while; "+
			"make it again as NOT DEFERRABLE", t.Name)
	case slices.ContainsFunc(t.Columns, generatedKey):
		return fmt.Errorf("the primary key of %s has a generated column, which PostgreSQL does not send; "+
			"run ALTER TABLE %[1]s ALTER COLUMN ... DROP EXPRESSION, or give it another key", t.Name)
	case t.Unlogged != "":
		return fmt.Errorf("%s is not in PostgreSQL's log; run ALTER TABLE %[1]s SET LOGGED", t.Unlogged)
	case t.Unidentified != "":
		return fmt.Errorf("the replica identity of %s does not suit logical replication by its primary key; "+
			"run ALTER TABLE %[1]s REPLICA IDENTITY DEFAULT", t.Unidentified)
	}
	return nil
}

// CheckTogether refuses tables of which PostgreSQL would send the changes of only one.
func CheckTogether(tables []Table) error {
	for i, table := range tables {
		for j, other := range tables {
			if i != j && table.OID == other.OID {
				return fmt.Errorf("%s is named twice; name it once", table.Name)
			}
			if slices.Contains(table.Parents, other.OID) {
				return fmt.Errorf("%s is a partition of %s; name only one of them", table.Name, other.Name)
			}
		}
	}
	return nil
}
