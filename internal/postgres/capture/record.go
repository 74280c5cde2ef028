package capture

import (
	"bytes"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/tidwall/gjson"
)

// member is one of a JSON object's. Its text runs from its name to the comma after it.
type member struct {
	name, text string
	value      gjson.Result
}

// membersOf gives none for what is not an object.
func membersOf(object []byte) (members []member) {
	parsed := gjson.ParseBytes(object)
	if !parsed.IsObject() {
		return nil
	}
	var starts []int
	for name, value := range parsed.ForEach {
		members = append(members, member{name: name.Str, value: value})
		starts = append(starts, name.Index)
	}
	// A json column keeps the spaces around its value, which gjson would drop.
	end := len(parsed.Raw) - 1
	for i, start := range slices.Backward(starts) {
		members[i].text = parsed.Raw[start:max(start, end)]
		end = start - 1
	}
	return members
}

func join(members []member) []byte {
	object := []byte{'{'}
	for _, m := range members {
		object = append(append(object, m.text...), ',')
	}
	return append(bytes.TrimSuffix(object, []byte(",")), '}')
}

// KeyOf spells the object of a row's key columns as a person would: 1042, kayak, or 1042/kayak for several columns.
// No two rows of a table get one key.
func (s Shape) KeyOf(object []byte) []byte {
	members := membersOf(object)
	var parts []string
	for _, m := range members {
		// In jsonb, "1" and 1 are two keys.
		isJSON := slices.ContainsFunc(s.Columns, func(c Column) bool {
			return c.Name == m.name && c.Type == pgtype.JSONBOID
		})
		text := m.value.Str
		switch {
		case m.value.Type != gjson.String || isJSON:
			text = m.value.Raw
		case len(members) > 1 && (text == "" || strings.ContainsAny(text, `/"`)):
			text = m.value.Raw
		case strings.Trim(text, `"`) == "":
			// A record's key cannot be empty, so that text takes the spelling "", and moves up those like it.
			text += `""`
		}
		parts = append(parts, text)
	}
	return []byte(strings.Join(parts, "/"))
}

// Pick is a payload with only the named members.
func Pick(payload []byte, names []string) []byte {
	return join(slices.DeleteFunc(membersOf(payload), func(m member) bool { return !slices.Contains(names, m.name) }))
}

// Fill gives a payload the named members of the row's previous one. It reports false if that lacks any.
func Fill(payload, previous []byte, names []string) ([]byte, bool) {
	members, earlier := membersOf(payload), membersOf(previous)
	for i, m := range members {
		if !slices.Contains(names, m.name) {
			continue
		}
		j := slices.IndexFunc(earlier, func(e member) bool { return e.name == m.name })
		if j < 0 || earlier[j].value.Type == gjson.Null { // a large value is never null
			return nil, false
		}
		members[i] = earlier[j]
	}
	return join(members), true
}
