package layout

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const exportsFile = "testdata/exports.txt"

var update = flag.Bool("update", false, "rewrite "+exportsFile)

// Users' programs are built on pkg/, so every change to what it exports has to show in a diff.
func TestThePublicPackagesExportWhatIsListed(t *testing.T) {
	var exports []string
	err := filepath.WalkDir("../../pkg", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, export := range exportsOf(file) {
			exports = append(exports, file.Name.Name+"."+export)
		}
		return nil
	})
	require.NoError(t, err)
	slices.Sort(exports)
	if *update {
		require.NoError(t, os.WriteFile(exportsFile, []byte(strings.Join(exports, "\n")+"\n"), 0o644))
	}

	listed := strings.Split(strings.TrimSpace(read(t, exportsFile)), "\n")
	const remedy = "if that is meant, run: go test ./tests/layout -run Export -update"
	assert.Empty(t, missingFrom(exports, listed), "these are gone or changed, which breaks users' programs; "+remedy)
	assert.Empty(t, missingFrom(listed, exports), "these are new, and will have to be kept; "+remedy)
}

func missingFrom(have, want []string) []string {
	return slices.DeleteFunc(slices.Clone(want), func(line string) bool { return slices.Contains(have, line) })
}

// exportsOf gives a line for each exported name, method and field, with its type.
func exportsOf(file *ast.File) (lines []string) {
	ast.FileExports(file)
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			name := d.Name.Name
			if d.Recv != nil {
				name = strings.TrimPrefix(types.ExprString(d.Recv.List[0].Type), "*") + "." + name
			}
			if ast.IsExported(name) {
				lines = append(lines, name+" "+typeString(d.Type))
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				lines = append(lines, specLines(d.Tok, spec)...)
			}
		}
	}
	return lines
}

func specLines(keyword token.Token, spec ast.Spec) (lines []string) {
	switch s := spec.(type) {
	case *ast.ValueSpec:
		for _, name := range s.Names {
			lines = append(lines, strings.TrimSpace(name.Name+" "+keyword.String()+" "+typeString(s.Type)))
		}
	case *ast.TypeSpec:
		switch definition := s.Type.(type) {
		case *ast.StructType:
			return append(memberLines(s.Name.Name, definition.Fields), s.Name.Name+" type struct")
		case *ast.InterfaceType:
			return append(memberLines(s.Name.Name, definition.Methods), s.Name.Name+" type interface")
		}
		return []string{s.Name.Name + " type " + typeString(s.Type)}
	}
	return lines
}

func memberLines(owner string, members *ast.FieldList) (lines []string) {
	for _, member := range members.List {
		if len(member.Names) == 0 {
			lines = append(lines, owner+" embeds "+typeString(member.Type))
		}
		for _, name := range member.Names {
			lines = append(lines, owner+"."+name.Name+" "+typeString(member.Type))
		}
	}
	return lines
}

// typeString leaves out the names of a function's parameters and results, on which no caller depends.
func typeString(expr ast.Expr) string {
	switch e := expr.(type) {
	case nil:
		return ""
	case *ast.FuncType:
		expr = &ast.FuncType{Params: unnamed(e.Params), Results: unnamed(e.Results)}
	}
	return types.ExprString(expr)
}

func unnamed(fields *ast.FieldList) *ast.FieldList {
	if fields == nil {
		return nil
	}
	bare := &ast.FieldList{}
	for _, field := range fields.List {
		for range max(len(field.Names), 1) {
			bare.List = append(bare.List, &ast.Field{Type: field.Type})
		}
	}
	return bare
}
