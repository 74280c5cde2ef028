package extract

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAShortPayloadIsJSONJustWhenALongOneWouldBe(t *testing.T) {
	pieces := append(strings.Fields(`{ } [ ] , : " "a" "a": \ \u \u00e9 \n \x 0 1 - + . e E true false null nul`),
		" ", "\t", "\n", "\f", "\x00", "\x1f", "\x7f", "\xff", "é")
	random := rand.New(rand.NewPCG(1, 0))
	for range 300_000 {
		var text string
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		for _, payload := range []string{text, `"` + text + `"`, `[` + text + `]`, `{"a":` + text + `}`} {
			if want := json.Valid([]byte(payload)); valid([]byte(payload)) != want {
				t.Fatalf("%q is valid: %v", payload, want)
			}
		}
	}
}
