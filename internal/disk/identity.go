package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"

	"github.com/google/uuid"
)

// Format is the version of all that a directory holds. Every earlier one is read as it is.
const Format = 2

type identity struct {
	Format int       `json:"format"`
	ID     uuid.UUID `json:"id"`
	// Check catches a changed digit, which would otherwise still parse.
	Check uint32 `json:"check"`
}

// draftIdentity is in the directory while it is being made, and then becomes its identity.
const draftIdentity = "identity.draft"

var errNoData = errors.New("the directory holds no data")

func (d *Dir) readIdentity() error {
	text, err := os.ReadFile(d.Path("identity"))
	if errors.Is(err, fs.ErrNotExist) {
		files, err := os.ReadDir(d.Path(""))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("reading the data directory: %w", err)
		}
		if len(files) == 0 || hasFile(files, draftIdentity) {
			return errNoData
		}
		return fmt.Errorf("%w: the identity file is missing", ErrDamaged)
	}
	if err != nil {
		return fmt.Errorf("reading the store's identity: %w", err)
	}
	var stored identity
	if json.Unmarshal(text, &stored) != nil || stored.Format < 1 {
		return fmt.Errorf("%w: the identity file is unreadable", ErrDamaged)
	}
	if stored.Check != identityCheck(stored.Format, stored.ID) {
		return fmt.Errorf("%w: the identity file does not match its checksum", ErrDamaged)
	}
	if stored.Format > Format {
		return fmt.Errorf("%s has format %d, and this build reads format %d; "+
			"run the release that wrote it, or a later one", d.root, stored.Format, Format)
	}
	d.ID = stored.ID
	if stored.Format < Format {
		return d.upgrade()
	}
	return nil
}

func (d *Dir) identity() []byte {
	stored := identity{Format: Format, ID: d.ID, Check: identityCheck(Format, d.ID)}
	text, _ := json.Marshal(stored) // plain data always encodes
	return text
}

// upgrade claims the directory for this Format before anything is written in it. An earlier release then refuses the
// directory, where it would have misread it or taken it for damaged.
func (d *Dir) upgrade() error {
	next := d.Path("identity.next")
	err := d.reserve.write(0, func() error {
		if err := writeSynced(next, d.identity()); err != nil {
			return err
		}
		return errors.Join(os.Rename(next, d.Path("identity")), syncDir(d.Path("")))
	})
	if err != nil {
		return fmt.Errorf("upgrading the data directory: %w", err)
	}
	return nil
}

func identityCheck(format int, id uuid.UUID) uint32 {
	return crc32.ChecksumIEEE(fmt.Appendf(nil, "%d %s", format, id))
}
