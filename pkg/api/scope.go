package api

// Scope is the Domain or the Feed that a schema or a policy is set on.
type Scope struct {
	// Kind is KindDomain or KindFeed.
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// Validate refuses a Scope of any other kind, or with a malformed name.
func (s Scope) Validate() error {
	if s.Kind != KindDomain && s.Kind != KindSpace && s.Kind != KindFeed {
		return Disallow("a scope cannot be of kind %.40q", s.Kind).WithRemedy("use domain or feed")
	}
	return CheckName(s.Name)
}
