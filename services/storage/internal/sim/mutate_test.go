package sim

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// buildMutants compiles this package's tests once, with every mutant in them. The variable MUTANT picks the one that
// is broken.
func buildMutants(t *testing.T, all []mutant) (binary string) {
	dir := t.TempDir()
	replace := map[string]string{}
	for path, source := range mutatedSources(t, all) {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		require.NoError(t, os.WriteFile(replace[path], []byte(source), 0o600))
	}
	encoded, err := json.Marshal(struct{ Replace map[string]string }{replace})
	require.NoError(t, err)
	overlay := filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(overlay, encoded, 0o600))

	binary = filepath.Join(dir, "mutants.exe")
	output, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", binary).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

// insertion is code to be put into a file.
type insertion struct {
	path string
	// start and end are the offsets of what the mutant matched.
	start, end int
	code       string
}

func (in insertion) applyTo(source string) string {
	closing := ""
	if strings.HasSuffix(in.code, "{") {
		closing = "}"
	}
	return source[:in.start] + in.code + source[in.start:in.end] + closing + source[in.end:]
}

// mutatedSources gives the text of each file that the mutants change or add, by its path.
func mutatedSources(t *testing.T, all []mutant) map[string]string {
	var insertions []insertion
	for _, m := range all {
		found := m.locate(t)
		require.Len(t, found, 1, "the code that %q changes has moved", m.name)
		insertions = append(insertions, found[0])
	}
	// The last comes first, so that none shifts the offset of another.
	slices.SortFunc(insertions, func(a, b insertion) int { return b.start - a.start })

	sources := map[string]string{}
	for _, in := range insertions {
		source, changed := sources[in.path]
		if !changed {
			source = readSource(t, in.path)
		}
		sources[in.path] = in.applyTo(source)

		const selector = "package %s\nimport \"os\"\nvar mutant = os.Getenv(\"MUTANT\")\n"
		folder := filepath.Dir(in.path)
		sources[filepath.Join(folder, "mutant.go")] = fmt.Sprintf(selector, filepath.Base(folder))
	}
	return sources
}

// locate finds every place that matches the mutant.
func (m mutant) locate(t *testing.T) (found []insertion) {
	dot := strings.LastIndex(m.in, ".")
	folder, err := filepath.Abs(filepath.Join("..", m.in[:dot]))
	require.NoError(t, err)
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	require.NoError(t, err)
	code := strings.ReplaceAll(m.insert, "BROKEN", fmt.Sprintf("(mutant == %q)", m.name))
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		for _, match := range matchesIn(t, readSource(t, path), m.in[dot+1:], m.at) {
			found = append(found, insertion{path: path, start: match[0], end: match[1], code: code})
		}
	}
	return found
}

// matchesIn gives the start and end of code in the functions of one name. Empty code is found at the start of each.
func matchesIn(t *testing.T, source, function, code string) (matches [][2]int) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "", source, parser.SkipObjectResolution)
	require.NoError(t, err)
	// The code must begin a token, so that "x" is not found in "!x" or "ax".
	pattern := regexp.MustCompile(`[\s(](` + strings.ReplaceAll(regexp.QuoteMeta(code), " ", `\s*`) + `)`)
	for _, declaration := range file.Decls {
		f, ok := declaration.(*ast.FuncDecl)
		if !ok || f.Name.Name != function {
			continue
		}
		start := positions.Position(f.Body.Lbrace).Offset + 1
		end := positions.Position(f.Body.Rbrace).Offset
		if code == "" {
			matches = append(matches, [2]int{start, start})
			continue
		}
		for _, match := range pattern.FindAllStringSubmatchIndex(source[start:end], -1) {
			matches = append(matches, [2]int{start + match[2], start + match[3]})
		}
	}
	return matches
}

func readSource(t *testing.T, path string) string {
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(source)
}
