package cli

import "github.com/dustin/go-humanize/english"

// counted gives "1 row" or "2 rows".
func counted[N int | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }
