package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Tagged carries any Command through JSON, as a flat object whose "command"
// field says which it is.
type Tagged struct{ Command }

// MarshalJSON writes the command's fields beside its tag.
func (t Tagged) MarshalJSON() ([]byte, error) {
	fields, err := json.Marshal(t.Command)
	if err != nil {
		return nil, err
	}
	tagged := fmt.Appendf(nil, `{"command":%q`, t.Tag())
	if len(fields) > len("{}") {
		tagged = append(tagged, ',')
	}
	return append(tagged, fields[1:]...), nil
}

// UnmarshalJSON reads the command that the tag names. Unknown fields are ignored.
func (t *Tagged) UnmarshalJSON(data []byte) error {
	var head struct {
		Tag string `json:"command"`
	}
	err := json.Unmarshal(data, &head)
	if err != nil {
		return err
	}
	decoder, ok := commandDecoders[head.Tag]
	if !ok {
		return Errorf(NotSupported, "the command %.64q is not supported", head.Tag).
			WithRemedy("use one of %s", strings.Join(slices.Sorted(maps.Keys(commandDecoders)), ", "))
	}
	t.Command, err = decoder.decode(data)
	return err
}

// AllCommands gives the zero value of every Command, by tag.
func AllCommands() (commands []Command) {
	for _, tag := range slices.Sorted(maps.Keys(commandDecoders)) {
		commands = append(commands, commandDecoders[tag].zero)
	}
	return commands
}

type commandDecoder struct {
	zero   Command
	decode func(data []byte) (Command, error)
}

func decoderFor[C Command]() commandDecoder {
	return commandDecoder{*new(C), func(data []byte) (Command, error) {
		var command C
		err := json.Unmarshal(data, &command)
		return command, err
	}}
}

func decodersOf(kinds ...func() commandDecoder) map[string]commandDecoder {
	decoders := make(map[string]commandDecoder, len(kinds))
	for _, kind := range kinds {
		decoders[kind().zero.Tag()] = kind()
	}
	return decoders
}
