package account

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A stamp changes whenever its file does.
type stamp struct {
	inode uint64
	size  int64
	ctime unix.Timespec
}

var last struct {
	sync.Mutex
	stamps   [2]stamp
	accounts *Database // nil unless it holds for as long as stamps do
}

// Current is Load for this system, and reads the files only if they have changed.
// The caller must not change the result.
func Current() (Database, error) {
	var stamps [2]stamp
	settled := true
	for i, path := range [...]string{"/etc/passwd", "/etc/group"} {
		var st unix.Stat_t
		_ = unix.Stat(path, &st) // Load reports what is wrong.
		stamps[i] = stamp{st.Ino, st.Size, st.Ctim}
		// File systems stamp with a coarse clock, so a second write within one tick would go unseen.
		settled = settled && time.Since(time.Unix(st.Ctim.Unix())).Abs() > 25*time.Millisecond
	}
	last.Lock()
	defer last.Unlock()
	if last.accounts != nil && last.stamps == stamps {
		return *last.accounts, nil
	}
	accounts, err := Load("")
	if last.stamps, last.accounts = stamps, nil; err == nil && settled {
		last.accounts = &accounts
	}
	return accounts, err
}
