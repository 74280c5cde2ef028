package mutation

import (
	"encoding/json"

	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// addition checks an add, and gives the payload of its Op.
func (s Shape) addition(sent api.RowOp) ([]byte, error) {
	amount, err := scalar.ParseNumber(sent.Amount.String())
	switch {
	case err != nil:
		return nil, api.Errorf(api.InvalidRequest, "the amount is missing or wrong: %v", err).
			WithRemedy("give the number to add, such as 1 or -2.50")
	case len(sent.Payload) > 0:
		return nil, api.Errorf(api.InvalidRequest, "an add has a payload").WithRemedy("give only field and amount")
	case sent.Field == "" && s.Schema != nil:
		return nil, api.Errorf(api.InvalidRequest, "the add has no field").WithRemedy("name the column to add to")
	}
	addition := Addition{Path: sent.Field, Amount: amount.String(), Start: s.start(sent)}
	return addition.Encode(), extract.CheckMemberPath(sent.Field)
}

// start is what a row that is not there is taken to be, for an add.
func (s Shape) start(sent api.RowOp) []byte {
	switch {
	case sent.Field == "":
		return []byte("0")
	case !s.HasPrimaryKey():
		return []byte("{}")
	case len(sent.Primary) > 0:
		return s.Schema.KeyObject(sent.Primary)
	case len(s.Schema.PrimaryKey) > 1:
		return []byte("{}") // which lacks its key, and so is refused
	}
	value := api.TextValue(string(sent.Key))
	if s.Schema.Columns[s.Schema.Index(s.Schema.PrimaryKey[0])].Type == api.ColumnBytes {
		value = api.BytesValue(sent.Key)
	}
	return s.Schema.KeyObject([]json.RawMessage{scalar.AppendJSON(nil, value)})
}
