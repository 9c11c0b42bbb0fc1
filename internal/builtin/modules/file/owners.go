package file

import (
	"math"
	"strconv"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A nameService finds the number of a user, or of a group.
type nameService func(accounts account.Database, name string) (id uint32, found bool)

func users(accounts account.Database, name string) (uint32, bool) {
	user, found := accounts.User(name)
	return user.UID, found
}

func groups(accounts account.Database, name string) (uint32, bool) {
	group, found := accounts.Group(name)
	return group.GID, found
}

// idOf returns the number that a name or a number stands for, or -1.
func idOf(service nameService, accounts account.Database, v data.Value) int {
	if _, isNumber := v.(int); !isNumber {
		if id, found := service(accounts, data.Str(v)); found {
			return int(id)
		}
	}
	if id, err := strconv.ParseUint(data.Str(v), 10, 32); err == nil && id < math.MaxUint32 && !hostos.Windows {
		return int(id)
	}
	return -1
}
