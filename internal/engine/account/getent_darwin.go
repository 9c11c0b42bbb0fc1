package account

import (
	"os/user"
	"strconv"
	"strings"
)

// getent answers as the program of that name does, from Open Directory. It lists nothing.
func getent(args ...string) string {
	if len(args) < 2 {
		return ""
	}
	database, key := args[0], args[1]
	findUser, findGroup := user.Lookup, user.LookupGroup
	if _, err := strconv.Atoi(key); err == nil {
		findUser, findGroup = user.LookupId, user.LookupGroupId
	}
	if database == "group" {
		if g, err := findGroup(key); err == nil {
			return g.Name + ":*:" + g.Gid + ":"
		}
		return ""
	}
	u, err := findUser(key)
	if err != nil {
		return ""
	} else if database == "initgroups" {
		ids, _ := u.GroupIds() // Without them, the user still has their primary group.
		return key + " " + strings.Join(ids, " ")
	}
	return strings.Join([]string{u.Username, "*", u.Uid, u.Gid, "", u.HomeDir, ""}, ":")
}
