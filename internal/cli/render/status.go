package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// proseWidth is where a Finding's sentences are wrapped.
const proseWidth = 100

// Diagnosis writes the verdict, each Finding in full, and the nodes.
func Diagnosis(w io.Writer, d api.Diagnosis) error {
	_, err := io.WriteString(w, diagnosis(d))
	return err
}

func diagnosis(d api.Diagnosis) string {
	var out strings.Builder
	out.WriteString(verdict(d) + "\n")
	for _, f := range d.Findings {
		fmt.Fprintf(&out, "\n%s\n", headline(f))
		for _, part := range [][2]string{{"Why", f.Why}, {"Meanwhile", f.Doing}, {"To do", f.Remedy}} {
			out.WriteString(paragraph(part[0], Line(part[1])))
		}
	}
	if d.Omitted > 0 {
		fmt.Fprintf(&out, "\nThere are %d more findings of these kinds.\n", d.Omitted)
	}
	return out.String() + "\n" + nodeTable(d.Nodes)
}

func verdict(d api.Diagnosis) string {
	return Line(strings.ToUpper(string(d.Condition)) + ": " + d.Summary)
}

func headline(f api.Finding) string {
	if f.Condition == api.Healthy {
		return "[note] " + Line(f.What)
	}
	return Line(fmt.Sprintf("[%s] %s", f.Condition, f.What))
}

// paragraph breaks only between words, so that names and Cursors can be pasted.
func paragraph(label, text string) string {
	const margin = 12
	lines := []string{runewidth.FillRight("  "+label, margin)}
	for i, word := range strings.Fields(text) {
		if i > 0 && runewidth.StringWidth(lines[len(lines)-1]+" "+word) > proseWidth {
			lines = append(lines, strings.Repeat(" ", margin))
		}
		lines[len(lines)-1] += " " + word
	}
	return strings.Join(lines, "\n") + "\n"
}

func nodeTable(nodes []api.NodeStanding) string {
	lines := [][]string{{"NODE", "CONTROL", "STORAGE", "INDEX", "PIPES", "GATEWAY", "REPLICAS", "STORED", "FREE"}}
	for _, n := range nodes {
		line := []string{Line(n.Node)}
		for _, state := range []api.ServiceState{n.Control, n.Storage, n.Index, n.Pipes, n.Gateway} {
			line = append(line, Line(string(cmp.Or(state, "-"))))
		}
		replicas, stored, free := "-", "-", "-"
		if n.Storage != "" {
			replicas = humanize.Comma(int64(n.Replicas))
		}
		if n.Storage != "" && n.Storage != api.ServiceDown {
			stored = humanize.IBytes(n.StoredBytes)
		}
		if n.DiskBytes > 0 {
			free = humanize.IBytes(n.FreeBytes)
		}
		lines = append(lines, append(line, replicas, stored, free))
	}
	return align(lines)
}
