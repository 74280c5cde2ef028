package console

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/wwtest"
)

var screenshots = flag.String("screenshots", "", "a directory to put a picture of each page in, light and dark")

const shop = `CREATE DOMAIN shop;
	CREATE FEED shop.orders COMMENT 'Orders, as they are placed'; CREATE FEED shop.clicks COMMENT 'Page views';
	CREATE FEED shop.large; CREATE FEED shop.rich; CREATE FEED shop.unknown; CREATE FEED shop.totals;
	SET HISTORY POLICY ON FEED shop.clicks EXPIRE AFTER 7d;
	DEFINE STATESTORE shop.customers KEYS mail;
	CREATE INDEX shop.orders.bycity ON shop.orders FIELDS JSON city, JSON total;
	CREATE SUBSCRIPTION shop.billing FROM shop.orders MAX DELIVERY ATTEMPTS 2;
	CREATE PIPE shop.filter FROM FEED shop.orders TO FEED shop.large WHERE 'payload.total > 400';
	CREATE PIPE shop.join FROM FEED shop.large TO FEED shop.rich
		ENRICH STATESTORE shop.customers BY JSON customer MISS QUARANTINE shop.unknown;
	CREATE PIPE shop.revenue FROM FEED shop.orders
		WINDOW 10s WATERMARK 1s BY JSON city SUM JSON total EMIT TO FEED shop.totals;
	CREATE PIPE shop.cities FROM FEED shop.orders WINDOW 2s ZONE 'Europe/Oslo'
		BY city = JSON city COMPUTE orders = COUNT, revenue = SUM JSON total, mean = AVG JSON total`

// generateOrders writes to a Feed in waves, until ctx ends.
func (tc testCluster) generateOrders(ctx context.Context, feed string, peak float64) error {
	producer, err := tc.Client.NewProducer(ctx, client.ProducerConfig{Feed: feed})
	if err != nil {
		return err
	}
	defer producer.Close()
	const step = 250 * time.Millisecond
	cities := []string{"oslo", "bergen", "tromsø", "stavanger"}
	for began, n := time.Now(), 0; err == nil && process.Sleep(ctx, step); {
		for range int(peak * step.Seconds() * (0.7 + 0.3*math.Sin(time.Since(began).Seconds()/4))) {
			n++
			city := cities[rand.IntN(len(cities))]
			payload := fmt.Appendf(nil, `{"id":%d,"customer":%d,"city":%q,"total":%d,"paid":true}`,
				n, rand.IntN(900), city, rand.IntN(500))
			_, err = producer.Send(ctx, client.Message{Key: fmt.Append(nil, "order-", n%500), Payload: payload})
		}
	}
	return err
}

// TestScreenshots makes the pictures for the README, and for whoever changes how the console looks.
func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("runs only with -screenshots DIR")
	}
	u := startBrowser(t).as(t)
	tc := testCluster{wwtest.Start(t, shop)}
	tc.put(t, "shop.orders", "order-0", `{"id":0,"customer":1,"city":"oslo","total":0}`)
	tc.put(t, "shop.orders", "order-00", `{"id":0,"customer":1,"city":"oslo","total":"n/a"}`)
	cfg := client.ConsumerConfig{Subscription: "shop.billing"}
	billing, err := tc.Client.NewConsumer(t.Context(), cfg, func(_ context.Context, r api.Record) error {
		if string(r.Key) == "order-0" && len(r.Metadata) > 0 {
			return fmt.Errorf("nothing to bill")
		}
		return nil
	})
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	working.Go(func() { billing.Run(ctx) })
	for feed, peak := range map[string]float64{"shop.orders": 300, "shop.clicks": 1200} {
		working.Go(func() { _ = tc.generateOrders(ctx, feed, peak) }) // the pictures show whether it works
	}

	screenshot := func(name string, phrases ...string) {
		u.see(phrases...)
		for _, theme := range []string{"light", "dark"} {
			valueOf[string](u, fmt.Sprintf(`document.documentElement.dataset.theme = %q`, theme))
			picture, err := chromedp.Run(u.ctx, chromedp.CaptureScreenshot())
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(*screenshots, name+"-"+theme+".png"), picture, 0o644))
		}
	}
	u.open(tc.Endpoints[0])
	u.until(func() error {
		time.Sleep(time.Second) // the charts need history
		if !valueOf[bool](u, `document.querySelector('.chart .line')?.getBBox().width > 295`) {
			return fmt.Errorf("the charts are not full")
		}
		return nil
	})
	screenshot("overview")
	for _, page := range [][3]string{
		{"feeds", "feeds", "Page views"},
		{"readers", "readers", "No Readers"},
		{"subscription", "subscriptions?name=shop.billing", "Redeliver"},
		{"index", "indexes?name=shop.orders.bycity", "Page 1"},
		{"pipes", "pipes", "lookup"},
		{"pipe", "pipes?name=shop.join", "Definition"},
		{"totals", "pipes?name=shop.cities", "over time"},
		{"rejects", "pipes?name=shop.cities&tab=rejects", "unreadable"},
		{"search", "feeds?name=shop.orders&tab=search", "Search this"},
		{"records", "feeds?name=shop.orders", "customer"},
	} {
		u.visit(page[1])
		screenshot(page[0], page[2])
	}
	valueOf[bool](u, `document.querySelector('tr.opens').click(), true`)
	screenshot("record", "Cursor")
	u.visit("wcl")
	u.click("SHOW SUBSCRIPTIONS")
	u.click("Run")
	screenshot("wcl", "shop.billing")
	tc.Execute(t, "SEAL FEED shop.large")
	u.visit("")
	screenshot("degraded", "is blocked")
	u.click("Sign out")
	screenshot("signin", "API key")
}
