package render

import (
	"encoding/base64"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// field is one member of a JSON object.
type field struct {
	name  string
	value gjson.Result
	// free says that a user chose the name, so it tells nothing of the value.
	free bool
}

// members lists an object's fields in order, or an array's elements.
func (f field) members() (fields []field) {
	free := !f.free && (f.name == "properties" || f.name == "domains")
	f.value.ForEach(func(name, value gjson.Result) bool {
		fields = append(fields, field{name.Str, value, free})
		return true
	})
	return fields
}

func (f field) empty() bool {
	return f.value.Type == gjson.Null || f.value.Raw == `""` || f.value.Type == gjson.JSON && len(f.members()) == 0
}

var detailNames = []string{
	"storage_name", "encrypted", "range_next_sequences", "resources", "digest", "effective_schema",
	"effective_history_policy", "replicated_frames", "replicated_wire_bytes", "replicated_commits",
	"moved_records", "moved_bytes", "moved_skipped_records",
}

// detail is a field that would only crowd a table, and is left to DESCRIBE and --json.
func (f field) detail() bool {
	isID := strings.HasSuffix(f.name, "_id") && uuid.Validate(f.value.Str) == nil
	isNested := isTable(f.value) || f.value.Get("columns").IsArray()
	return isID || isNested || slices.Contains(detailNames, f.name)
}

// label is the name without a unit that String spells out.
func (f field) label() string {
	if f.free {
		return Line(f.name)
	}
	return Line(strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(f.name, "_ns"), "_ms"), "_base64"))
}

func (f field) endsWith(suffix string) bool { return !f.free && strings.HasSuffix("_"+f.name, suffix) }

// String is the value on one line.
func (f field) String() string {
	switch {
	case f.empty():
		return "-"
	case f.isRecordField():
		return recordField(f.value)
	case f.value.Type == gjson.JSON:
		var parts []string
		for _, member := range f.members() {
			switch {
			case f.value.IsArray():
				parts = append(parts, member.String())
			case member.value.Type == gjson.True:
				parts = append(parts, member.label())
			case member.free || !member.empty() && member.value.Type != gjson.False:
				parts = append(parts, member.label()+"="+member.String())
			}
		}
		return strings.Join(parts, ", ")
	case f.endsWith("_at_ns") || f.endsWith("_time_ns"):
		return time.Unix(0, f.value.Int()).UTC().Format(time.RFC3339)
	case f.endsWith("_base64"):
		data, _ := base64.StdEncoding.DecodeString(f.value.Str) // the server encoded it
		return Bytes(data)
	case f.endsWith("_seen_ms"):
		return time.UnixMilli(f.value.Int()).UTC().Format(time.RFC3339)
	case f.endsWith("_ns"):
		return time.Duration(f.value.Int()).String()
	case f.endsWith("_ms"):
		return (time.Duration(f.value.Int()) * time.Millisecond).String()
	case f.endsWith("_bytes"):
		return humanize.IBytes(f.value.Uint())
	case f.value.Type == gjson.String:
		return Line(f.value.Str)
	}
	return f.value.Raw
}

// cell is the value in a table, where a Pipe's operation has room only for its kind.
func (f field) cell() string {
	if kind := f.value.Get("operation"); f.name == "operation" && kind.Exists() {
		return Line(kind.Str)
	}
	return f.String()
}

// isRecordField reports whether the value is an api.Field that has a JSON path.
func (f field) isRecordField() bool {
	return f.value.IsObject() && f.value.Get("kind").Str == string(api.FieldProjection) &&
		f.value.Get("extractor").Str == "json" && f.name != "properties"
}

// recordField spells such a Field as WCL does.
func recordField(value gjson.Result) string {
	spelled := api.JSONField(value.Get("field").Str).String()
	if as := value.Get("as").Str; as != "" {
		spelled += " AS " + strings.ToUpper(as)
	}
	return Line(spelled)
}

// Bytes shows data as a Line if it is text, and else in base64.
func Bytes(data []byte) string {
	if !utf8.Valid(data) {
		return "base64:" + base64.StdEncoding.EncodeToString(data)
	}
	return Line(string(data))
}
