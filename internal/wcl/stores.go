package wcl

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var store = kind{"STATESTORE", "STATESTORES", "a StateStore", api.KindStateStore, api.ListStateStores}

const (
	fieldSyntax = "(KEY | METADATA name | JSON path) [AS NUMBER | TEXT | TIMESTAMP]"
	storeSyntax = "[IF NOT EXISTS] name [FROM FEED feed] " +
		"[COLUMNS column type [NOT NULL], ... [PRIMARY KEY column, ...]] " +
		"[KEYS key [= " + fieldSyntax + "] [UNIQUE], ...] [EXPIRE duration] [CHANGELOG BYTES size]"
	alterStoreSyntax = "name (ADD COLUMN column type, ... | ADD KEY key [= field] [UNIQUE] | DROP KEY key | " +
		"SET EXPIRE (duration | NEVER))"
)

var storeStatements = store.with(append(store.inspections(),
	rule("DEFINE STATESTORE", storeSyntax, (*parser).defineStore),
	rule("CREATE STATESTORE", "[IF NOT EXISTS] name ...", (*parser).defineStore),
	rule("ALTER STATESTORE", alterStoreSyntax, (*parser).alterStore),
	rule("RECOVER STATESTORE", "name [CONFIRM]", func(p *parser) api.Command {
		return api.RecoverStateStore{Name: p.name(store), Confirm: p.accept("CONFIRM")}
	}),
	rule("REBUILD STATESTORE", "name [FORCE]", func(p *parser) api.Command {
		return api.RebuildStateStore{Name: p.name(store), Force: p.accept("FORCE")}
	}))...)

// inspections are the statements that StateStores and Indexes share.
func (k kind) inspections() []statement {
	return []statement{
		rule("INSPECT "+k.keyword, "name", func(p *parser) api.Command {
			return api.InspectCopies{Kind: k.kind, Name: p.name(k)}
		}),
		k.inspectMisfits("COLLISIONS"),
		k.inspectMisfits("UNFIT"),
	}
}

func (k kind) inspectMisfits(which string) statement {
	return rule("INSPECT "+which+" FOR "+k.keyword, "name [LIMIT n] [AFTER next]", func(p *parser) api.Command {
		c := api.InspectCollisions{Kind: k.kind, Name: p.name(k), Unfit: which == "UNFIT"}
		if p.accept("LIMIT") {
			c.Limit = new(p.count())
		}
		if p.accept("AFTER") {
			c.After = api.PageToken(p.word("where the last page ended"))
		}
		return c
	})
}

func (p *parser) count() int64 { return int64(min(p.number(), math.MaxInt64)) }

func (p *parser) defineStore() api.Command {
	c := api.DefineStateStore{
		IfNotExists: p.ifNotExists(), Name: p.newName(store), Source: api.StoreSource{Kind: api.SourceManual},
	}
	if p.accept("FROM") {
		p.expect("FEED")
		c.Source = api.StoreSource{Kind: api.SourceFeed, Feed: p.name(feed)}
	}
	for {
		switch {
		case c.Schema == nil && p.accept("COLUMNS"):
			c.Schema = &api.RowSchema{Columns: list(p, p.column)}
			if p.accept("PRIMARY") {
				p.expect("KEY")
				c.Schema.PrimaryKey = list(p, func() string { return p.word("the name of a column") })
			}
		case c.NamedKeys == nil && p.accept("KEYS"):
			c.NamedKeys = list(p, p.namedKey)
		case c.Expire == 0 && p.accept("EXPIRE"):
			c.Expire = p.lifetime()
		case c.ChangelogBytes == 0 && p.accept("CHANGELOG"):
			p.expect("BYTES")
			c.ChangelogBytes = int64(min(p.size(), math.MaxInt64))
		default:
			return c
		}
	}
}

func (p *parser) alterStore() api.Command {
	c := api.AlterStateStore{Name: p.name(store)}
	switch p.choose("ADD", "DROP", "SET") {
	case "ADD":
		if p.choose("COLUMN", "KEY") == "KEY" {
			c.AddKey = new(p.namedKey())
		} else {
			c.AddColumns = list(p, p.column)
		}
	case "DROP":
		p.expect("KEY")
		c.DropKey = p.word("the name of a key")
	case "SET":
		p.expect("EXPIRE")
		c.Expire = new(time.Duration)
		if !p.accept("NEVER") {
			*c.Expire = p.lifetime()
		}
	}
	return c
}

// lifetime follows EXPIRE. It may be written as a History Policy's is.
func (p *parser) lifetime() time.Duration {
	p.acceptUnlisted("AFTER")
	return p.duration()
}

func (p *parser) column() api.Column {
	column := api.Column{Name: p.word("the name of a column")}
	keyword := p.choose("STRING", "INTEGER", "DECIMAL", "BOOLEAN", "TIMESTAMP", "BYTES", "ANY")
	column.Type = api.ColumnType(strings.ToLower(keyword))
	column.NotNull = p.accept("NOT")
	if column.NotNull {
		p.expect("NULL")
	}
	return column
}

func (p *parser) namedKey() api.NamedKey {
	key := api.NamedKey{Name: p.word("the name of a key")}
	if p.accept("=") {
		key.Extractor = new(p.field())
	}
	key.Unique = p.accept("UNIQUE")
	return key
}

func (p *parser) field() api.Field {
	field := p.fieldSource()
	if p.accept("AS") {
		return field.As(api.FieldType(strings.ToLower(p.choose("NUMBER", "TEXT", "TIMESTAMP"))))
	}
	return field
}

func (p *parser) fieldSource() api.Field {
	switch p.choose("KEY", "METADATA", "JSON") {
	case "METADATA":
		return api.MetadataField(p.word("the name of a metadata entry"))
	case "JSON":
		return api.JSONField(p.path())
	}
	return api.KeyField()
}

// selectorPattern matches [*] or [-1] outside a quoted name. In a path they would find nothing.
var selectorPattern = regexp.MustCompile(`^(?:[^"]|"(?:[^"\\]|\\.)*")*\[(?:\*|-[0-9]+)\]`)

func (p *parser) path() string {
	if p.err == nil && selectorPattern.MatchString(p.token.text) {
		p.err = syntaxError(p.token, "a path names one value, and counts a list's elements from its start").
			WithRemedy("write it as lines[0].sku; a Pipe's EACH goes through all elements")
	}
	return p.word("a path such as customer.city")
}
