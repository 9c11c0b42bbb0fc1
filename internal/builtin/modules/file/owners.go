package file

import (
	"context"
	"math"
	"strconv"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type ownerArgs struct {
	User  data.Value `arg:"user" doc:"the owner, by name or number"`
	Group data.Value `arg:"group" doc:"the group, by name or number"`
}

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

type userArg struct {
	User data.Value `arg:"user,required" doc:"a user, by name or number"`
}

func userToUID(_ context.Context, _ fn.Env, a userArg) (data.Value, error) {
	return numberOf(users, a.User)
}

func groupToGID(_ context.Context, _ fn.Env, a groupArg) (data.Value, error) {
	return numberOf(groups, a.Group)
}

func numberOf(service nameService, name data.Value) (data.Value, error) {
	accounts, err := account.Load("")
	if id := idOf(service, accounts, name); id >= 0 {
		return hostos.ShownID(uint32(id)), nil
	}
	return "", err
}

type uidArg struct {
	UID int `arg:"uid,required" doc:"the number"`
}

func uidToUser(_ context.Context, _ fn.Env, a uidArg) (data.Value, error) {
	var st files.Stat
	st.UID = uint32(a.UID)
	return PermsOf(&st).User, nil
}

type gidArg struct {
	GID int `arg:"gid,required" doc:"the number"`
}

func gidToGroup(_ context.Context, _ fn.Env, a gidArg) (data.Value, error) {
	var st files.Stat
	st.GID = uint32(a.GID)
	return PermsOf(&st).Group, nil
}
