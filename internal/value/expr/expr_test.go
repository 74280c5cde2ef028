package expr

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func scopeOf(payload string) *Scope {
	metadata := map[string][]byte{"m": []byte("v"), "binary": {0xFF}}
	content := api.Content{Key: []byte("k"), Payload: []byte(payload), Metadata: metadata}
	return &Scope{Content: content, Row: []byte(`{"name":"Ann"}`), Matched: true}
}

func selected(t *testing.T, expression, payload string) (string, error) {
	t.Helper()
	rules, err := Clauses{Select: expression, HasRow: true}.Compile()
	if !assert.NoError(t, err, expression) {
		return "", err
	}
	made, err := rules.Payload(scopeOf(payload))
	return string(made), err
}

// expect takes lines of "expression => JSON", or "expression => fails: part of the error".
func expect(t *testing.T, payload, table string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(table)) {
		expression, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		got, err := selected(t, expression, payload)
		if cause, fails := strings.CutPrefix(want, "fails: "); fails {
			assert.ErrorContains(t, err, cause, "%s gave %.100s", expression, got)
		} else if assert.NoError(t, err, expression) {
			assert.Equal(t, want, got, expression)
		}
	}
}

func TestSelectSeesTheRecordAndItsRowAndKeepsTheOrderOfMembers(t *testing.T) {
	expect(t, "\uFEFF"+`{"price": 19.99, "id": 9007199254740993, "tags": [null, true, [ ], "a b"]}`, `
		payload => {"price":19.99,"id":9007199254740993,"tags":[null,true,[],"a b"]}
		{"who": row.name, "k": key, "m": metadata.m} => {"who":"Ann","k":"k","m":"v"}
		payload.map(name, name) => ["price","id","tags"]
		payload.?city.orValue("oslo") => "oslo"
		[payload.price > 19, event_time, matched] => [true,"1970-01-01T00:00:00Z",true]
		bytes(key) + b"!" => k!
		[1].map(key, [key, .key]) => [[1,"k"]]
		{"a": 1, "a": 2} => fails: twice`)
	expect(t, `{"a":1,"b":2,"a":3}`, `[payload.a, size(payload)] => [3,2]`)
	expect(t, `oops`, `
		payload.a => fails: not JSON
		string(raw) => "oops"`)
}

func TestANumberThatIsOnlyPassedOnKeepsItsDigits(t *testing.T) {
	const numbers = `[1.50,12345678901234567891,0.123456789012345678,1e5000,-0,1E+2]`
	expect(t, numbers, `
		payload.map(n, n) => `+numbers+`
		{"n": payload[0], "m": double(payload[1])} => {"n":1.50,"m":12345678901234567891}
		string(payload[0]) => "1.50"
		json.parse(json.encode(payload)).value().filter(n, true) => `+numbers+`
		payload[3] + 1 => fails: over 1000 digits
		[1.50, -1.50, - 0.10, .5, 1e3] => [1.50,-1.50,-0.10,0.5,1000]
		[18446744073709551615u, 0x1F] => [18446744073709551615,31]
		[-9223372036854775808, 9223372036854775808] => [-9223372036854775808,9223372036854775808]
		["é1.5\"2.5", r'\', '''3.5''', 0.30000000000000000001] => ["é1.5\"2.5","\\","3.5",0.30000000000000000001]
		optional.of(1.10).optMap(x, x - 0.010).value() + [2.5, 1.5].sortBy(x, x * -1.0)[0] => 3.590`)
}

func TestArithmeticAndComparisonsAreExactOnAnyTwoNumbers(t *testing.T) {
	expect(t, `{"a":7,"b":7.0,"price":19.99,"count":3,"one":1.0,"list":[1.0,2e0],"byId":{"7":"x"}}`, `
		[0.1 + 0.2 == 0.3, 1 + 2.5, size(payload.list) * 0.5, -payload.price] => [true,3.5,1.0,-19.99]
		[7 / 2, payload.a / 2, payload.b / 2, 6 / 2] => [3.5,3.5,3.5,3]
		1 / 3 => 0.3333333333333333333333333333333333
		[div(7, 2), div(-7.5, 2), int(7 / 2), 7.5 % 2, -7 % 2] => [3,-3,3,1.5,-1]
		9223372036854775807 + 1 => 9223372036854775808
		payload.price * double(payload.count) => 59.97
		[9007199254740993 > 9007199254740992.0, payload.a == payload.b, 1u <= 1.0] => [true,true,true]
		[payload.list == [1, 2], {"a": [1]} == {"a": [1.00]}, payload.b in [6, 7]] => [true,true,true]
		[payload.list[payload.one], {7: "x"}[payload.b], payload.byId[payload.b]] => [2e0,"x","x"]
		[payload.b in {7: 1}, {1.50: 1}, true ? 1 : 2.5] => [true,{"1.5":1},1]
		[int(-7.9), int("12"), uint(3.5), double("1.10"), number(" 1e2 "), number("")] => [-7,12,3,1.10,100,null]
		[type(payload.a) == int, type(payload.price) == double, type(0.5) == int] => [true,true,false]
		[payload.a, 0.5, "7", null, []].map(v, type(v) == number) => [true,true,false,false,false]
		[type(payload) == map, type(event_time) == google.protobuf.Timestamp] => [true,true]
		payload.a / 0 => fails: division by zero
		payload.list[0.5] => fails: not a whole number
		uint(-payload.a) => fails: negative
		number(key) => fails: not a number`)
}

func TestArithmeticAgreesWithFractions(t *testing.T) {
	rules, err := Clauses{Select: `[payload[0] + payload[1], payload[0] - payload[1], payload[0] * payload[1],
		div(payload[0], payload[1]) * payload[1] + payload[0] % payload[1],
		payload[0] < payload[1] ? -1 : 1]`}.Compile()
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	number := func() string {
		whole := (random.Int64() - random.Int64()) >> random.IntN(50)
		return fmt.Sprint(whole, []string{"", ".0", ".125", "e-7", "0e12"}[random.IntN(5)])
	}
	fraction := func(text string) *big.Rat {
		r, ok := new(big.Rat).SetString(text)
		require.True(t, ok, text)
		return r
	}
	for range 1000 {
		x, y := number(), number()
		a, b := fraction(x), fraction(y)
		made, err := rules.Payload(scopeOf("[" + x + "," + y + "]"))
		require.NoError(t, err)
		got := strings.Split(strings.Trim(string(made), "[]"), ",")
		order := big.NewRat(int64(a.Cmp(b)), 1)
		wanted := []*big.Rat{new(big.Rat).Add(a, b), new(big.Rat).Sub(a, b), new(big.Rat).Mul(a, b), a, order}
		for i, want := range wanted {
			require.Zero(t, want.Cmp(fraction(got[i])), "result %d of %s and %s", i, x, y)
		}
	}
}

func TestMissingAndNullAreOneAndFollowSQL(t *testing.T) {
	for _, payload := range []string{`{"fare":7,"list":[1,null]}`, `{"fare":7,"list":[1,null],"tip":null}`} {
		expect(t, payload, `
			[payload.tip, payload.tip.deep[0], payload.list[9], metadata.none] => [null,null,null,null]
			[payload.fare + payload.tip, -payload.tip, size(payload.tip), payload.tip.trim()] => [null,null,null,null]
			[payload.tip > 0, !(payload.tip > 0), payload.tip != 1] => [null,null,null]
			payload.tip == payload.tip => null
			[payload.tip == null, null != payload.tip, metadata.none == null] => [true,false,true]
			[payload.tip > 0 || true, payload.tip > 0 || false] => [true,null]
			[payload.tip > 0 && false, payload.tip > 0 && true] => [false,null]
			[payload.tip in [1], payload.tip in [1, null], 1 in payload.tip, null in [1]] => [null,true,null,false]
			[1 in payload.list, 2 in payload.list, payload.tip in payload.list] => [true,null,null]
			[null in payload.list, payload.tip in [], 2 in [1, null]] => [true,false,false]
			[payload.tip > 0 ? 1 : 2, has(payload.tip), has(payload.tip.deep)] => [2,false,false]
			has(payload.fare) => true
			[payload.?tip.orValue(0), payload.tip.orValue(0), payload.?tip.deep.hasValue()] => [0,0,false]
			{?"tip": payload.?tip, ?"fare": payload.?fare, "l": [?payload.?tip]} => {"fare":7,"l":[]}
			[payload.list.filter(n, n > 0), payload.list.map(n, n * 2), payload.tip.map(n, n)] => [[1],[2,null],null]
			[payload.list.all(n, n > 0), payload.list.all(n, n > 1)] => [null,false]
			[payload.list.exists(n, n > 0), payload.list.exists_one(n, n > 0), [].all(n, false)] => [true,true,true]
			[payload.list.sum(), [].sum(), [].sum().orValue(0), math.least(payload.tip, 3)] => [1,null,0,3]
			payload.?tip.value() => fails: orValue`)
		for where, want := range map[string]bool{
			`payload.tip > 0`: false, `!(payload.tip > 0)`: false, `payload.tip`: false, `payload.tip == null`: true,
		} {
			filter, err := NewFilter(where)
			require.NoError(t, err)
			keeps, err := filter.Keeps(scopeOf(payload))
			require.NoError(t, err, where)
			require.Equal(t, want, keeps, where)
		}
	}
}

func TestATypeErrorFails(t *testing.T) {
	expect(t, `{"total":"150","note":"n/a","tip":1,"at":"2026-01-01T00:00:00Z"}`, `
		payload.total > 100 => fails: number()
		payload.total + 1 => fails: + does not take (string, number)
		payload.total == 150 => fails: number()
		payload.total in [1, 150] => fails: number()
		payload.at == event_time => fails: timestamp()
		payload.total.deep => fails: has no members
		payload.note ? 1 : 2 => fails: neither true nor false
		!payload.tip => fails: neither true nor false
		payload.none > 0 || payload.note > 0 => fails: comparison
		[payload.note == 0, payload.tip != "n/a", payload.note > 0 && false] => [false,true,false]`)
}

func TestAMissingMemberIsNullWhateverItsNeighboursAreCalled(t *testing.T) {
	expect(t, `{"contract":1,"form":2,"ID":3}`, `[payload.contact, payload.from, payload.id] => [null,null,null]`)
}

func TestFaresAddUpWithOrWithoutAPoint(t *testing.T) {
	for trip, want := range map[string]string{
		`{"fare":7,"tip":1}`:     `[8,3.5,true]`,
		`{"fare":7.5,"tip":0}`:   `[7.5,3.75,false]`,
		`{"fare":12,"tip":2.5}`:  `[14.5,6,true]`,
		`{"fare":6.5,"tip":1.5}`: `[8.0,3.25,true]`,
	} {
		expect(t, trip, `[payload.fare + payload.tip, payload.fare / 2, payload.tip > payload.fare * 0.1] => `+want)
	}
}

func TestTheExpressionsOfTheFirstManualKeepWorking(t *testing.T) {
	expect(t, `{"city":"oslo","total":119.99,"price":2.5,"count":3}`, `
		payload.total > 100 => true
		{"city": payload.city} => {"city":"oslo"}
		payload.price * double(payload.count) => 7.5
		[has(payload.tip), payload.?tip.orValue(0), matched && row.name == "Ann"] => [false,0,true]`)
}

func TestSelectNeverMergesKeysThatAreNotText(t *testing.T) {
	plain, err := Clauses{Select: `{"id": key}`}.Compile()
	require.NoError(t, err)
	encoded, err := Clauses{Select: `base64.encode(bytes(key))`}.Compile()
	require.NoError(t, err)
	for key, want := range map[string]string{"\x00\x00\x00\x80": `"AAAAgA=="`, "\x00\x00\x00\x81": `"AAAAgQ=="`} {
		scope := &Scope{Content: api.Content{Key: []byte(key)}}
		_, err := plain.Payload(scope)
		require.ErrorIs(t, err, errNotText)
		made, err := encoded.Payload(scope)
		require.NoError(t, err)
		require.Equal(t, want, string(made))
	}
}

func TestTheExtensionsWorkOnExactNumbers(t *testing.T) {
	expect(t, `{"n":2.0,"x":-2.675,"list":[10,2.50,1e0,2.5],"s":" Ab,cd ","rows":[{"p":2},{"p":0.5}]}`, `
		[math.abs(payload.x), math.sign(payload.x), math.sqrt(6.25), math.isNaN(payload.x)] => [2.675,-1,2.5,false]
		[math.round(payload.x), math.round(payload.x, 2)] => [-3,-2.68]
		[math.round(1250, -2), math.round(1, 2)] => [1300,1.00]
		[math.floor(payload.x), math.ceil(payload.x, 1), math.trunc(payload.x), math.ceil(3)] => [-3,-2.6,-2,3]
		[math.least(payload.list), math.greatest(1, 2.5, payload.n), math.least(4)] => [1e0,2.5,4]
		[math.bitAnd(payload.n, 3), math.bitShiftLeft(1, payload.n)] => [2,4]
		[payload.list.sort(), payload.list.distinct(), payload.list.sum()] => [[1e0,2.50,2.5,10],[10,2.50,1e0],16.00]
		[payload.rows.sortBy(r, r.p), ["b", "a"].sort()] => [[{"p":0.5},{"p":2}],["a","b"]]
		payload.rows.filter(r, r.p > 0).map(r, r.p * 2).map(p, p + 1).sum() => 7.0
		[payload.list.slice(1, payload.n), payload.rows.reverse()[0]] => [[2.50],{"p":0.5}]
		[lists.range(payload.n), json.parse("oops").orValue(0)] => [[0,1],0]
		[[[1, [2]], [3]].flatten(), [[1, [2]]].flatten(payload.n)] => [[1,[2],3],[1,2]]
		[payload.list.first(), payload.list.last().hasValue(2.50), [].first()] => [10,true,null]
		[payload.list.hasAny([1]), payload.list.hasAll([1, 3]), payload.list.hasOnly([1, 2.5, 10])] => [true,false,true]
		[[1, 1.0].hasExactly([1]), optional.ofNonZeroValue(0.0).or(optional.of(1))] => [true,1]
		optional.unwrap([payload.?n, payload.?none, optional.none()]) + [1] => [2.0,1]
		[payload.s.substring(payload.n), payload.s.charAt(4 / 2), payload.s.indexOf("c")] => ["b,cd ","b",4]
		payload.s.trim().lowerAscii().replace("b", "x").split(",").reverse().join("-") => "cd-ax"
		[payload.s.matches("^ A"), matches(key, key), key.startsWith("k"), bool("true")] => [true,true,true,true]
		"%.2f %s %d %x %e%%".format([payload.x, payload.n, payload.n, 255.0, 1.5]) => "-2.68 2.0 2 ff 1.500000e+00%"
		"%s %s %.0f".format([[1.50], key, 12345678901234567891]) => "[1.50] k 12345678901234567891"
		[base64.encode(b"hi"), string(base64.decode("aGk=")), json.parse("[1.10]")[0]] => ["aGk=","hi",1.10]
		payload.s.substring(payload.x) => fails: not a whole number
		[payload.n, payload.s].sort() => fails: comparison
		payload.n.trim() => fails: no such overload
		payload.rows.join() => fails: no such overload
		"%s".format([]) => fails: more clauses`)
}

func TestTimesAreReadAsFieldsAre(t *testing.T) {
	expect(t, `{"at":"2026-01-31 09:00+01","local":"2026-07-01 12:00","ms":1768478400000,"zone":"Asia/Kolkata"}`, `
		timestamp(payload.at) == timestamp("2026-01-31T08:00:00Z") => true
		[timestamp(payload.at).getHours(), timestamp(payload.at).getMinutes(payload.zone)] => [8,30]
		timestamp(payload.local, "Europe/Oslo") => "2026-07-01T12:00:00+02:00"
		timestamp(payload.local) => fails: timestamp(text, "UTC")
		[timestamp(payload.ms).getHours("Europe/Oslo"), event_time.getMinutes("-00:15")] => [13,45]
		[timestamp(-1.5), int(timestamp(payload.ms))] => ["1969-12-31T23:59:58.5Z",1768478400]
		[event_time + duration("1d"), duration("1h") + event_time] => ["1970-01-02T00:00:00Z","1970-01-01T01:00:00Z"]
		[timestamp(90) - event_time, (timestamp(90) - event_time) / duration("1m")] => ["90s",1.5]
		[1.5 * duration("1s"), duration("-1m") / 8, duration("90m").getHours()] => ["1.5s","-7.5s",1]
		[event_time < timestamp(payload.at), string(duration("1h"))] => [true,"3600s"]
		event_time.getHours(key) => fails: no time zone`)
}

func TestBytesThatAreNotTextStayApartOrFail(t *testing.T) {
	expect(t, `{"a":"\ud800","b":"\ud801","c":"\ufffd\ud83d\ude00\\ud800","raw":["`+"\xFF"+`"],"in":["\ud800"]}`, `
		{"id": metadata.binary} => fails: base64.encode
		{metadata.binary: 1} => fails: base64.encode
		metadata.binary.lowerAscii() => fails: base64.encode
		"%s".format([metadata.binary]) => fails: base64.encode
		json.encode(metadata) => fails: base64.encode
		string(bytes(metadata.binary)) => fails: base64.encode
		payload.a => fails: base64.encode
		payload.raw => fails: base64.encode
		payload.raw[0] => fails: base64.encode
		[base64.encode(bytes(metadata.binary)), bytes(payload.raw[0])] => ["/w==","/w=="]
		[payload.a == payload.b, payload.a == "\ufffd", metadata.binary == "\ufffd"] => [false,false,false]
		[payload.c == "\ufffd😀\\ud800", payload["in"]] => [true,["\ud800"]]`)
}
