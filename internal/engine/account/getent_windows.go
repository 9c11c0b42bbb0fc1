package account

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// getent answers as the program of that name does, with the numbers of package hostos. A key is such a number,
// a SID or a name. Any account can own a file, so each is both a user and a group. It lists nothing.
func getent(args ...string) string {
	if len(args) < 2 || args[0] == "initgroups" {
		return ""
	}
	sid, err := sidOf(args[1])
	if err != nil {
		return ""
	}
	name, _, _, err := sid.LookupAccount("")
	if err != nil { // The account has been deleted, or its domain is away.
		name = sid.String()
	}
	if args[0] == "group" {
		return fmt.Sprintf("%s:*:%d:", name, hostos.IDOf(sid))
	}
	return fmt.Sprintf("%s:*:%d:%[2]d:::", name, hostos.IDOf(sid))
}

func sidOf(key string) (*windows.SID, error) {
	if id, err := strconv.ParseUint(key, 10, 32); err == nil {
		return hostos.SIDOf(uint32(id))
	} else if strings.HasPrefix(key, "S-1-") {
		return windows.StringToSid(key)
	}
	sid, _, _, err := windows.LookupSID("", key)
	return sid, err
}
