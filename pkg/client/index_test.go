package client

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestNarrowingAnEqualKeepsItsValues(t *testing.T) {
	oslo, one := api.TextValue("oslo"), api.IntValue(1)
	require.Equal(t, Prefix(oslo).Between(one, one), Equal(oslo).Between(one, one))
	require.Equal(t, Prefix(oslo).StartingWith("b"), Equal(oslo).StartingWith("b"))
}
