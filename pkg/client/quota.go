package client

import (
	"context"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// SetQuota replaces all the limits of a Domain. DescribeDomain shows them, with their use. It needs manage on *.
func (c *Client) SetQuota(ctx context.Context, domain string, quota api.Quota) error {
	return c.do(ctx, api.SetQuota{Domain: domain, Quota: quota})
}

// DropQuota lifts all the limits of a Domain, if it has any. It needs manage on *.
func (c *Client) DropQuota(ctx context.Context, domain string) error {
	return c.do(ctx, api.DropQuota{Domain: domain})
}
