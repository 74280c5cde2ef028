package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestEveryOrderCountsOnceWhileNodesDie(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, proctest.Build(dir, "whitewater"))
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	bed, err := proctest.NewCluster(proctest.Binary(dir, "whitewater"), dir)
	require.NoError(t, err)
	defer bed.Close()
	require.NoError(t, bed.Start(ctx))
	c, err := client.New(client.Config{Endpoints: bed.Endpoints})
	require.NoError(t, err)
	defer c.Close()

	customers, orders := morning()
	s, err := openShop(ctx, c, customers)
	require.NoError(t, err)
	awaitCredit := func(order Order) {
		require.NoError(t, proctest.Until(ctx, func() error {
			account, err := s.accounts.GetOrDefault(ctx, order.Customer, Account{})
			if err == nil && account.LastOrder < order.Number {
				err = fmt.Errorf("order %d has not been credited", order.Number)
			}
			return err
		}))
	}
	// Each node dies in turn, while the workers are busy and orders are on their way. It
	// comes back only when an order placed after its death has gone all through the shop.
	// The last quarter of the orders is left for a second run.
	quarters := slices.Collect(slices.Chunk(orders, len(orders)/4))
	require.NoError(t, s.trade(ctx, func(yield func(Order) bool) {
		for n, node := range bed.Nodes {
			quarter := quarters[n]
			for i, order := range quarter {
				switch i {
				case len(quarter) / 2:
					awaitCredit(quarter[0])
				case len(quarter) * 3 / 4:
					node.Kill()
				}
				if !yield(order) {
					return
				}
			}
			awaitCredit(quarter[len(quarter)-1])
			require.NoError(t, bed.Start(ctx))
		}
	}))
	var report strings.Builder
	require.NoError(t, run(ctx, c, &report), "the second run sends every order")

	want := plainly(customers, orders)
	require.Equal(t, want.report, report.String())
	require.Equal(t, want.orders, byKey(ctx, t, s.orders))
	require.Equal(t, want.sales, byKey(ctx, t, s.sales))
	for _, customer := range customers {
		account, err := s.accountOf(ctx, customer.Email)
		require.NoError(t, err)
		require.Equal(t, want.accounts[customer.ID], account, customer.ID)
	}
	_, err = s.accountOf(ctx, "nobody@example.com")
	require.ErrorContains(t, err, "no customer")
}

func byKey[V any](ctx context.Context, t *testing.T, feed client.Feed[string, V]) map[string][]V {
	t.Helper()
	values := map[string][]V{}
	for record, err := range feed.Records(ctx, "") {
		require.NoError(t, err)
		values[record.Key] = append(values[record.Key], record.Value)
	}
	return values
}

// books is what the shop should come to. Its maps are by customer.
type books struct {
	orders   map[string][]Order
	sales    map[string][]Sale
	accounts map[string]Account
	report   string
}

func plainly(customers []Customer, orders []Order) books {
	b := books{orders: map[string][]Order{}, sales: map[string][]Sale{}, accounts: map[string]Account{}}
	var minutes []string
	count, cents := map[string]int{}, map[string]int64{}
	for _, o := range orders {
		gold := slices.ContainsFunc(customers, func(c Customer) bool { return c.ID == o.Customer && c.Gold })
		sale := Sale{o.Number, o.Cents, gold}
		b.orders[o.Customer] = append(b.orders[o.Customer], o)
		b.sales[o.Customer] = append(b.sales[o.Customer], sale)
		b.accounts[o.Customer] = b.accounts[o.Customer].with(sale)
		minute := o.Placed.Format("15:04")
		minutes = append(minutes, minute)
		count[minute]++
		cents[minute] += o.Cents
	}
	for _, minute := range slices.Compact(minutes) {
		b.report += fmt.Sprintf("%s  %d orders, %d cents\n", minute, count[minute], cents[minute])
	}
	b.report += fmt.Sprintf("c7@example.com  %d orders, %d points\n", b.accounts["c7"].Orders, b.accounts["c7"].Points)
	return b
}
