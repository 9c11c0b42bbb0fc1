package store

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// spareRoom is left free for the files that JetStream writes of its own accord.
const spareRoom, spareFiles = 2 << 20, 64

const roomPoll = 500 * time.Millisecond

// checkRoom refuses a write that the disk cannot hold. Once JetStream has met a full disk it takes
// no more writes until it is opened again; kept clear of one, it goes on as soon as there is space.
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

// isFull reports whether JetStream has failed for want of space. It gives only text.
func isFull(cause error) bool { return strings.Contains(cause.Error(), unix.ENOSPC.Error()) }

// Failure reports a fault of the disk that JetStream has met, and will not get over.
func (s *Store) Failure() error {
	switch cause := context.Cause(s.failed); {
	case cause == nil:
		return nil
	case isFull(cause):
		return fmt.Errorf("its disk has filled up; the master goes on once there is room: %w", cause)
	default:
		return fmt.Errorf("its disk has failed; put that right, then restart the master: %w", cause)
	}
}

// AwaitMendable returns true when JetStream has met a full disk, and there is room again for a new start.
// A member cannot keep clear of that as a lone master does, since the others write to its replica.
func (s *Store) AwaitMendable(ctx context.Context) bool {
	select {
	case <-s.failed.Done():
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		select {
		case <-time.After(roomPoll):
		case <-ctx.Done():
		}
		var disk unix.Statfs_t
		if ctx.Err() == nil && isFull(context.Cause(s.failed)) && checkRoom(s.dir, spareRoom) == nil &&
			unix.Statfs(s.dir, &disk) == nil && (disk.Files == 0 || disk.Ffree >= spareFiles) {
			return true
		}
	}
	return false
}
