package cli

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// metadataFlags are the ways to give a record its metadata.
type metadataFlags struct {
	plain, text, base64 []string
	tombstone           bool
}

func (f *metadataFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.text, "metadata-text", nil, "an entry as name=text; may be repeated")
	flags.StringArrayVar(&f.plain, "metadata", nil, "an entry as name=base64; may be repeated")
	flags.StringArrayVar(&f.base64, "metadata-base64", nil, "like --metadata, even if the base64 looks like a word")
	flags.BoolVar(&f.tombstone, "tombstone", false, "write a record that deletes its key's row from stores and Indexes")
}

func (f *metadataFlags) entries() (map[string][]byte, error) {
	entries := map[string][]byte{}
	if f.tombstone {
		entries[api.Tombstone] = []byte("true")
	}
	for _, flag := range []struct {
		name   string
		given  []string
		decode func(string) ([]byte, error)
	}{
		{"metadata-text", f.text, func(text string) ([]byte, error) { return []byte(text), nil }},
		{"metadata", f.plain, decodeUnlessWord},
		{"metadata-base64", f.base64, decodeBase64},
	} {
		for _, entry := range flag.given {
			if err := addEntry(entries, entry, flag.decode); err != nil {
				return nil, fmt.Errorf("--%s %.80q: %w", flag.name, entry, err)
			}
		}
	}
	return entries, nil
}

func addEntry(entries map[string][]byte, entry string, decode func(string) ([]byte, error)) error {
	name, text, named := strings.Cut(entry, "=")
	if !named || name == "" {
		return errors.New("write an entry as name=value")
	}
	if _, repeated := entries[name]; repeated {
		return fmt.Errorf("%.80q is given twice, and a name has one value", name)
	}
	value, err := decode(text)
	entries[name] = value
	if failsToDelete(name, text, value) {
		return errors.New("that would delete nothing; write a tombstone with --tombstone")
	}
	return err
}

// failsToDelete reports whether an entry is meant to make a tombstone, and does not.
func failsToDelete(name, typed string, value []byte) bool {
	meant := strings.EqualFold(name, api.Tombstone) && string(value) != "false" ||
		strings.EqualFold(name, "tombstone") && strings.EqualFold(typed, "true")
	return meant && !extract.IsTombstone(map[string][]byte{name: value})
}

func decodeBase64(text string) ([]byte, error) {
	value, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, errors.New("the value is not base64; give text with --metadata-text")
	}
	return value, nil
}

var wordOrNumber = regexp.MustCompile(`^([A-Z]?[a-z]+|[0-9]+|TRUE|NULL)$`)

// decodeUnlessWord refuses such as "prod" and "2026", which are base64 only because they have four characters.
func decodeUnlessWord(text string) ([]byte, error) {
	value, err := decodeBase64(text)
	if err == nil && wordOrNumber.MatchString(text) && !utf8.Valid(value) {
		return nil, fmt.Errorf("the value is read as base64, and would be the bytes %.20x; "+
			"give text with --metadata-text, or those bytes with --metadata-base64", value)
	}
	return value, err
}
