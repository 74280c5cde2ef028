package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestAQueryOfAFeedIsRightAcrossSplitsAndMerges(t *testing.T) {
	t.Parallel()
	tc := oneRange(t)
	feed := tc.newFeed(t)
	random := rand.New(rand.NewPCG(1, 0))
	producer := tc.newProducer(t, client.ProducerConfig{Feed: feed})
	for _, reshape := range []func(context.Context, string) (api.Reshaped, error){
		tc.SplitFeed, tc.SplitFeed, tc.MergeFeed, tc.SplitFeed, tc.MergeFeed, tc.MergeFeed,
	} {
		for range 40 {
			key, payload := fmt.Append(nil, "k", random.IntN(9)), fmt.Append(nil, random.IntN(1000))
			must(producer.Send(t.Context(), client.Message{Key: key, Payload: payload}))(t)
		}
		must(producer.Flush(t.Context()))(t)
		must(reshape(t.Context(), feed))(t)
	}
	all := tc.readAll(t, feed)
	require.Len(t, all, 240)
	for range 40 {
		query := api.QueryRecords{Feed: feed, Limit: 1 + random.Int64N(30), Reverse: random.IntN(2) == 0}
		want := slices.Clone(all)
		if random.IntN(2) == 0 {
			from, through := random.IntN(120), 120+random.IntN(120)
			query.After, query.Through, want = all[from].Cursor, all[through].Cursor, want[from+1:through+1]
		}
		if random.IntN(2) == 0 {
			query.Key = fmt.Append(nil, "k", random.IntN(9))
			want = slices.DeleteFunc(want, func(r api.Record) bool { return string(r.Key) != string(query.Key) })
		}
		if random.IntN(2) == 0 {
			query.Where = "payload < 100"
			want = slices.DeleteFunc(want, func(r api.Record) bool { return len(r.Payload) > 2 })
		}
		if query.Reverse {
			slices.Reverse(want)
		}
		require.Equal(t, payloads(want), payloads(collect(t, tc.Matching(t.Context(), query))), "%+v", query)
	}
}

func TestWwctlFiltersReversesAndCountsAndSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	tc := oneRange(t)
	feed := tc.newFeed(t)
	index, store := feed+".byzip", feed+".latest"
	tc.put(t, feed, content("old", "{}"))
	tc.wcl(t, "SET HISTORY POLICY ON FEED %s EXPIRE AFTER 1s", feed)
	tc.awaitAllExpired(t, feed)
	tc.wcl(t, "SET HISTORY POLICY ON FEED %s EXPIRE AFTER 1d", feed)
	for _, definition := range []string{
		fmt.Sprintf("CREATE INDEX %s ON %s FIELDS JSON zip", index, feed),
		fmt.Sprintf("DEFINE STATESTORE %s FROM FEED %s KEYS zip = JSON zip", store, feed),
	} {
		require.Contains(t, tc.wwctl(t, "", "-e", definition).ok(t), "may be incomplete")
	}
	const ann, bob, cy = `{"zip":10115,"n":1}`, `{"zip":"10115","n":2}`, `{"zip":"0150","n":"three"}`
	for _, record := range []api.Content{content("a", "{}"), content("a", ann), content("b", bob), content("c", cy)} {
		tc.put(t, feed, record)
	}
	tc.awaitGeneration(t, index, 1)

	for command, want := range map[string]string{
		"read --feed " + feed + " --key a --reverse":                    ann + " {}",
		"read --feed " + feed + " --where key!='c' --tail --limit 2":    ann + " " + bob,
		"index query " + index + " 10115 --strict --reverse":            bob + " " + ann,
		"index query " + index + " 10115 --strict --where payload.n>1":  bob,
		"index query " + index + " --strict --count":                    "3",
		"store find " + store + " zip 0150 --strict":                    cy,
		"store get " + store + " b --strict":                            bob,
		"store scan " + store + " --strict --reverse --limit 2":         cy + " " + bob,
		"store scan " + store + " --strict --where key!='b' --count":    "2",
		"store find " + store + " zip 10115 --strict --reverse --count": "2",
	} {
		words := strings.Fields(command)
		if words[1] != "get" {
			words = append(words, "--payload-only")
		}
		run := tc.wwctl(t, "", words...)
		require.Equal(t, strings.Fields(want), strings.Fields(run.ok(t)), command)
		require.Equal(t, words[0] != "read", strings.Contains(run.stderr, "may be incomplete"), command)
	}

	failed := tc.wwctl(t, "", "store", "scan", store, "--where", "payload.n > 1", "--payload-only")
	require.Equal(t, bob+"\n", failed.stdout)
	require.Equal(t, 1, failed.status)
	require.Contains(t, failed.stderr, `the row "c"`)
	tc.runExample(t, fmt.Sprintf(`SCAN STATESTORE %s FROM b WHERE 'key != "z"' COUNT -- gives: counted 2 rows`, store))
}
