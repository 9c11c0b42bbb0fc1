package link

import (
	"net"
	"sync"
)

// maxOfOneUser keeps a local user from taking the daemon's open files. A command holds one connection.
const maxOfOneUser = 256

// owningForUsers is Owning, with a bound on the connections of each user but root and the daemon's own.
func owningForUsers(listener net.Listener) *Listener {
	var mu sync.Mutex
	open := map[int]int{} // by uid
	owning := Owning(listener)
	owning.admit = func(conn net.Conn) (release func(), admitted bool) {
		uid, err := peerUID(conn)
		if err != nil || isOurs(uid) {
			return nil, err == nil
		}
		mu.Lock()
		defer mu.Unlock()
		if open[uid] == maxOfOneUser {
			return nil, false
		}
		open[uid]++
		return func() {
			mu.Lock()
			defer mu.Unlock()
			if open[uid]--; open[uid] == 0 {
				delete(open, uid)
			}
		}, true
	}
	return owning
}
