package api

// ListControlVoters is SHOW CONTROL VOTERS. It answers with Voters.
const ListControlVoters Listing = "control_voters"

// Voter is a member of control's Raft group.
type Voter struct {
	Name   string `json:"name"`
	Leader bool   `json:"leader"`
	// Votes is false while a new member catches up.
	Votes bool `json:"votes"`
	// Running says that it has been heard from in the last few seconds. Addr and
	// Build are empty if not.
	Running bool   `json:"running"`
	Addr    string `json:"addr"`
	Build   string `json:"build"`
}

// RemoveControlVoter is REMOVE CONTROL VOTER. It takes a voter that has been stopped
// for good out of the count that a majority is reckoned from. There is no command to
// add one: a voter joins by starting. It answers with the Voters that are left.
type RemoveControlVoter struct {
	Name string `json:"name"`
}

// Tag implements Command.
func (RemoveControlVoter) Tag() string { return "remove_control_voter" }

// Validate implements Command.
func (c RemoveControlVoter) Validate() error {
	if c.Name == "" || len(c.Name) > MaxNameBytes {
		return Errorf(InvalidName, "invalid name: %.80q", c.Name).
			WithRemedy("give the name of a voter, as SHOW CONTROL VOTERS lists it")
	}
	return nil
}
