package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// Customer is a row of kayaks.customers.
type Customer struct {
	ID    string `json:"id"`
	Email string `json:"email"`
	Gold  bool   `json:"gold"`
}

// Order is a record of kayaks.orders. The till numbers them from 1.
type Order struct {
	Number   int64     `json:"number"`
	Customer string    `json:"customer"`
	Cents    int64     `json:"cents"`
	Placed   time.Time `json:"placed"`
}

// Sale is a record of kayaks.sales: an Order, with what the workers must know of its Customer.
type Sale struct {
	Number int64 `json:"number"`
	Cents  int64 `json:"cents"`
	Gold   bool  `json:"gold"`
}

// The Pipes run inside the Riverbed, and take effect exactly once.
const layout = `
	CREATE DOMAIN IF NOT EXISTS kayaks;
	CREATE FEED IF NOT EXISTS kayaks.orders;
	CREATE FEED IF NOT EXISTS kayaks.sales;
	DEFINE STATESTORE IF NOT EXISTS kayaks.customers KEYS email UNIQUE;
	DEFINE STATESTORE IF NOT EXISTS kayaks.accounts;
	CREATE PIPE IF NOT EXISTS kayaks.revenue FROM FEED kayaks.orders WINDOW 1m SUM JSON cents;
	CREATE PIPE IF NOT EXISTS kayaks.enrich FROM FEED kayaks.orders TO FEED kayaks.sales
		ENRICH STATESTORE kayaks.customers BY JSON customer
		SELECT '{"number": payload.number, "cents": payload.cents, "gold": matched && row.gold}'`

const workers = 40

// loyalty is the Subscription that the workers share by key, and the key is the customer.
const loyalty = "kayaks.loyalty"

type shop struct {
	client          *client.Client
	orders          client.Feed[string, Order]
	sales           client.Feed[string, Sale]
	customers       client.Store[string, Customer]
	accounts        client.Store[string, Account]
	enrich, revenue client.Pipe
}

func openShop(ctx context.Context, c *client.Client, customers []Customer) (shop, error) {
	s := shop{
		client:    c,
		orders:    client.NewFeed(c, "kayaks.orders", codec.String(), codec.JSON[Order]()),
		sales:     client.NewFeed(c, "kayaks.sales", codec.String(), codec.JSON[Sale]()),
		customers: client.NewStore(c, "kayaks.customers", codec.String(), codec.JSON[Customer]()),
		accounts:  client.NewStore(c, "kayaks.accounts", codec.String(), codec.JSON[Account]()),
		enrich:    c.Pipe("kayaks.enrich"),
		revenue:   c.Pipe("kayaks.revenue"),
	}
	if _, err := c.Execute(ctx, layout); err != nil {
		return s, err
	}
	var puts []client.Op
	for _, customer := range customers {
		byEmail := client.Named("email", api.TextValue(customer.Email))
		puts = append(puts, s.customers.PutOp(customer.ID, customer, byEmail))
	}
	_, err := s.customers.Apply(ctx, puts...)
	return s, err
}

// trade takes the orders, and returns once each has had all its effects.
func (s shop) trade(ctx context.Context, orders iter.Seq[Order]) error {
	var staff sync.WaitGroup
	defer staff.Wait()
	ctx, closeUp := context.WithCancel(ctx)
	defer closeUp()
	for range workers {
		worker, err := s.sales.NewConsumer(ctx, client.ConsumerConfig{Subscription: loyalty}, s.credit)
		if err != nil {
			return err
		}
		staff.Go(func() { worker.Run(ctx) })
	}
	if err := s.ingest(ctx, orders); err != nil {
		return err
	}
	return s.settle(ctx)
}

// ingest may be given orders that it has had before. The Producer has a name and each
// order an offset, so the Feed takes each once.
func (s shop) ingest(ctx context.Context, orders iter.Seq[Order]) error {
	till, err := s.client.NewProducer(ctx, client.ProducerConfig{Feed: s.orders.Name(), Name: "till"})
	if err != nil {
		return err
	}
	defer till.Close()
	for order := range orders {
		m, err := s.orders.Message(order.Customer, order)
		if err != nil {
			return err
		}
		m.Offset = order.Number
		m.EventTime = order.Placed
		if _, err := till.Send(ctx, m); err != nil {
			return err
		}
	}
	_, err = till.Flush(ctx)
	return err
}

// settle waits for the Pipes, and then for the workers.
func (s shop) settle(ctx context.Context) error {
	_, enriching := s.enrich.CatchUp(ctx)
	_, totalling := s.revenue.CatchUp(ctx)
	if err := errors.Join(enriching, totalling); err != nil {
		return err
	}
	for {
		now, err := s.client.DescribeSubscription(ctx, loyalty)
		if err != nil || now.Lag != nil && *now.Lag == 0 {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (s shop) accountOf(ctx context.Context, email string) (Account, error) {
	for customer, err := range s.customers.FindBy(ctx, "email", api.TextValue(email)) {
		if err != nil {
			return Account{}, err
		}
		return s.accounts.GetOrDefault(ctx, customer.Key, Account{})
	}
	return Account{}, fmt.Errorf("no customer has the address %s", email)
}
