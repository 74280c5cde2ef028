package cli

import "github.com/dustin/go-humanize/english"

// pluralize gives "1 row" or "2 rows".
func pluralize[N int | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }
