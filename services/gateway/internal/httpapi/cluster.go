package httpapi

func (a *API) members(c *call) error {
	members, err := a.Observe.Members(c.Context())
	return reply(c, members, err)
}

func (a *API) nodeMetrics(c *call) error {
	metrics, err := a.Observe.Metrics(c.Context())
	return reply(c, metrics, err)
}

func (a *API) controlStatus(c *call) error {
	status, err := a.Observe.Control(c.Context())
	return reply(c, status, err)
}
