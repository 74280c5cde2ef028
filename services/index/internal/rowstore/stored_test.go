package rowstore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
)

func TestALabelKeepsItsEncoding(t *testing.T) {
	storedtest.JSON(t, "label", storedtest.Fill(Label{}))
}

func TestASlotKeepsItsKeys(t *testing.T) {
	const slot Slot = 0x0102030405060708
	require.Equal(t, "l\x01\x02\x03\x04\x05\x06\x07\x08", string(slot.prefix(labelTag, 0)))
	require.Equal(t, "k\x01\x02\x03\x04\x05\x06\x07\x08", string(slot.prefix(keyTag, 0)))
}
