package parquetrows

import (
	"fmt"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
)

// shape is what a node becomes in JSON.
type shape int

const (
	object  shape = iota
	single        // a leaf
	wrapper       // just its one child: a LIST, a MAP, or the group around a list's element
	entry         // a member of a map
)

// node is a field of a file's schema. The library's own way to nested values goes through Go maps and floats, and would
// lose the order of fields and the digits of decimals.
type node struct {
	name     string
	shape    shape
	repeated bool
	// A value with a lower definition level lacks the node. One with this repetition level is its next element.
	definition, repetition int
	// The node's leaves are the columns from first up to end.
	first, end int
	children   []*node
	write      leafWriter
}

// builder walks a schema in the order of its elements.
type builder struct {
	elements []format.SchemaElement
	leaves   int
}

func (b *builder) build(column *parquet.Column) (*node, error) {
	element := b.elements[0]
	b.elements = b.elements[1:]
	n := &node{
		name: column.Name(), repeated: column.Repeated(),
		definition: column.MaxDefinitionLevel(), repetition: column.MaxRepetitionLevel(), first: b.leaves,
	}
	if column.Leaf() {
		n.shape, n.write = single, writerOf(column.Type(), element)
		b.leaves++
	}
	for _, field := range column.Columns() {
		child, err := b.build(field)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	n.end = b.leaves
	if logical := column.Type().LogicalType(); logical != nil && !column.Leaf() {
		return n, n.annotate(logical.Value)
	}
	return n, nil
}

// annotate follows the format's rules for lists and maps, those of old writers too.
func (n *node) annotate(logical format.LogicalTypeValue) error {
	if _, isVariant := logical.(*format.VariantType); isVariant {
		return fmt.Errorf("the column %.60q is a VARIANT, which cannot be imported; write it as JSON", n.name)
	}
	if len(n.children) != 1 || !n.children[0].repeated {
		return nil
	}
	inner := n.children[0]
	switch logical.(type) {
	case *format.ListType:
		n.shape = wrapper
		isElement := inner.name == "array" || inner.name == n.name+"_tuple"
		if len(inner.children) == 1 && !inner.children[0].repeated && !isElement {
			inner.shape = wrapper
		}
	case *format.MapType:
		if n.shape = wrapper; len(inner.children) == 2 {
			inner.shape = entry
		}
	}
	return nil
}

// fault is a value that JSON cannot hold.
type fault struct {
	column string
	cause  error
}

// assembler makes JSON of rows.
type assembler struct {
	// columns has what is left of the row's values.
	columns [][]parquet.Value
	json    []byte
	fault   *fault
}

func (a *assembler) assemble(root *node, row parquet.Row) ([]byte, *fault) {
	clear(a.columns)
	for column, values := range row.Range {
		a.columns[column] = values
	}
	a.json, a.fault = a.json[:0], nil
	a.value(root)
	return a.json, a.fault
}

// field writes a node with its repetition: null, a list, or one value.
func (a *assembler) field(n *node) {
	absent := n.first == n.end || a.columns[n.first][0].DefinitionLevel() < n.definition
	if absent {
		for i := n.first; i < n.end; i++ {
			a.columns[i] = a.columns[i][1:]
		}
	}
	switch {
	case n.repeated:
		brackets := "[]"
		if n.shape == entry {
			brackets = "{}"
		}
		a.json = append(a.json, brackets[0])
		for more := !absent; more && len(a.json) <= tabular.MaxRowBytes; {
			a.value(n)
			rest := a.columns[n.first]
			if more = len(rest) > 0 && rest[0].RepetitionLevel() == n.repetition; more {
				a.json = append(a.json, ',')
			}
		}
		a.json = append(a.json, brackets[1])
	case absent:
		a.json = append(a.json, "null"...)
	default:
		a.value(n)
	}
}

func (a *assembler) value(n *node) {
	switch n.shape {
	case single:
		var err error
		if a.json, err = n.write(a.json, a.columns[n.first][0]); err != nil && a.fault == nil {
			a.fault = &fault{n.name, err}
		}
		a.columns[n.first] = a.columns[n.first][1:]
	case wrapper:
		a.field(n.children[0])
	case entry:
		start := len(a.json)
		if a.field(n.children[0]); a.json[start] != '"' {
			a.json = tabular.AppendText(a.json[:start], string(a.json[start:]))
		}
		a.json = append(a.json, ':')
		a.field(n.children[1])
	case object:
		a.json = append(a.json, '{')
		for _, child := range n.children {
			a.json = tabular.AppendName(a.json, child.name)
			a.field(child)
		}
		a.json = append(a.json, '}')
	}
}
