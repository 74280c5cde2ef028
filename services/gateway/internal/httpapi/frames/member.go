package frames

import (
	"encoding/binary"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// AppendMemberHeader starts a member's page, which has its other fields ahead of it in JSON.
func AppendMemberHeader(to, info []byte, records int, cursor api.Cursor) []byte {
	to = append(binary.LittleEndian.AppendUint32(to, uint32(len(info))), info...)
	return AppendPageHeader(to, records, cursor)
}
