package file

import (
	"context"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A nameService is one of the databases of getent.
type nameService string

const (
	users  nameService = "passwd"
	groups nameService = "group"
)

// resolve sets id to the number of a name, or to -1.
func (s nameService) resolve(ctx context.Context, v data.Value, id *int) (found bool) {
	if _, isNumber := v.(int); !isNumber {
		if *id, found = s.local(data.Str(v)); found {
			return true
		}
	}
	if number, err := strconv.ParseUint(data.Str(v), 10, 32); err == nil && number < math.MaxUint32 {
		*id = int(number)
		return true
	}
	*id = s.remote(ctx, data.Str(v))
	return *id >= 0
}

func (s nameService) local(name string) (id int, found bool) {
	accounts, _ := account.Current() // If the files cannot be read, getent decides.
	if s == users {
		user, found := accounts.User(name)
		return int(user.UID), found
	}
	group, found := accounts.Group(name)
	return int(group.GID), found
}

// remote asks the C library, which also knows LDAP and SSSD. A name that is found is kept for the run.
func (s nameService) remote(ctx context.Context, name string) int {
	known, key := &state.Shared[remoteIDs](ctx).Map, string(s)+":"+name
	if id, found := known.Load(key); found {
		return id.(int)
	}
	out, err := hosttool.Run(ctx, "getent", "--", string(s), name)
	fields := strings.Split(out.Stdout, ":")
	if err != nil || out.Code != 0 || len(fields) < 3 {
		return -1
	}
	id, err := strconv.Atoi(fields[2])
	if err != nil {
		return -1
	}
	known.Store(key, id)
	return id
}

type remoteIDs struct{ sync.Map }
