package main

import (
	"context"

	"github.com/whitewater-go/whitewater/pkg/client"
)

// Account is a row of kayaks.accounts: a customer's standing in the loyalty scheme.
type Account struct {
	Orders    int64 `json:"orders"`
	Points    int64 `json:"points"`
	LastOrder int64 `json:"last_order"`
}

// with gives a point for each 100 cents. Every third order earns double, and so does each of a
// gold customer's, so the result depends on the order of the sales.
func (a Account) with(sale Sale) Account {
	points := sale.Cents / 100
	a.Orders++
	if sale.Gold || a.Orders%3 == 0 {
		points *= 2
	}
	a.Points += points
	a.LastOrder = sale.Number
	return a
}

// credit is the workers' handler. A customer's sales come in order, but may come again, so
// the account remembers its last. The put's condition shuts out a worker that was
// frozen while another took over.
func (s shop) credit(ctx context.Context, sale client.Record[string, Sale]) error {
	account, found, err := s.accounts.Find(ctx, sale.Key)
	if err != nil || sale.Value.Number <= account.Value.LastOrder {
		return err
	}
	unchanged := client.IfAbsent()
	if found {
		unchanged = client.IfUnchangedSince(account.Sequence)
	}
	_, err = s.accounts.Put(ctx, sale.Key, account.Value.with(sale.Value), unchanged)
	return err
}
