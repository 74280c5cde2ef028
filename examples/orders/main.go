// Command orders runs a shop from end to end. Stop it anywhere and run it again, or kill
// a node under it: every order still counts once.
//
//	till ──► orders ──┬─► Pipe: add the customer ──► sales ──► 40 workers ──► accounts
//	                  └─► Pipe: revenue per minute
//
//	go run ./cmd/whitewater dev    # in another terminal
//	go run ./examples/orders
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/pkg/client"
)

func main() {
	c, err := client.New(client.FromEnv())
	if err == nil {
		err = run(context.Background(), c, os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, c *client.Client, out io.Writer) error {
	customers, orders := morning()
	s, err := openShop(ctx, c, customers)
	if err != nil {
		return err
	}
	if err := s.trade(ctx, slices.Values(orders)); err != nil {
		return err
	}
	for minute, err := range s.revenue.Windows(ctx) {
		if err != nil {
			return err
		}
		start := minute.Start.Time().UTC().Format("15:04")
		_, _ = fmt.Fprintf(out, "%s  %d orders, %s cents\n", start, minute.Count, *minute.Sum)
	}
	const email = "c7@example.com"
	account, err := s.accountOf(ctx, email)
	if err == nil {
		_, err = fmt.Fprintf(out, "%s  %d orders, %d points\n", email, account.Orders, account.Points)
	}
	return err
}

// morning makes up five minutes of business, the same each time.
func morning() (customers []Customer, orders []Order) {
	for n := range 200 {
		id := fmt.Sprint("c", n)
		customers = append(customers, Customer{ID: id, Email: id + "@example.com", Gold: n%5 == 0})
	}
	dice := rand.New(rand.NewPCG(1, 2))
	opening := time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)
	for n := range int64(3000) {
		orders = append(orders, Order{
			Number:   n + 1,
			Customer: customers[dice.IntN(len(customers))].ID,
			Cents:    100 + dice.Int64N(20_000),
			Placed:   opening.Add(time.Duration(n) * 100 * time.Millisecond),
		})
	}
	return customers, orders
}
