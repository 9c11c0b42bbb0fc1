package store

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// spareRoom is left free for the files that JetStream writes of its own accord.
const spareRoom = 2 << 20

// checkRoom refuses a write that the disk cannot hold. Once JetStream has met a full disk it takes
// no more writes until it is restarted; kept clear of one, it goes on as soon as there is space.
func checkRoom(dir string, bytes int) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	blocks := disk.Bavail
	if os.Geteuid() == 0 {
		blocks = disk.Bfree
	}
	free, needed := blocks*uint64(disk.Bsize), uint64(2*bytes+spareRoom) // A batch is written twice.
	if disk.Blocks > 0 && free < needed {
		return fmt.Errorf("no space left on the disk that holds %s: %d KiB are free, and %d KiB are needed", dir, free>>10, needed>>10)
	}
	return nil
}

// Failure reports a fault of the disk that JetStream has met, and will not get over.
func (s *Store) Failure() error {
	if cause := context.Cause(s.failed); cause != nil {
		return fmt.Errorf("its disk has failed; put that right, then restart the master: %w", cause)
	}
	return nil
}
