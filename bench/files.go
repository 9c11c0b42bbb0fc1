package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const largeFile = 1 << 30

func writeRandom(path string, size int64) (sum string, err error) {
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.CopyN(io.MultiWriter(file, hash), rand.NewChaCha8([32]byte{}), size)
	return fmt.Sprintf("%x", hash.Sum(nil)), errors.Join(err, file.Close())
}

// fileTransfer serves one large file, and reads what that adds to each side's peak memory.
func (b *bench) fileTransfer(ctx context.Context) error {
	root := filepath.Join(b.dir, "files")
	if err := os.Mkdir(root, 0o755); err != nil {
		return err
	}
	sum, err := writeRandom(filepath.Join(root, "large"), largeFile)
	if err != nil {
		return err
	}
	fleet, err := b.newFleet("file-fleet", b.bin, data.MapOf("file_roots", data.MapOf("base", data.ListOf(root))))
	if err != nil {
		return err
	}
	defer fleet.Close()
	minion, err := fleet.AddMinion("one", nil)
	if err != nil {
		return err
	}
	if err := errors.Join(fleet.StartMaster(ctx), minion.Start(), fleet.AwaitConnected(ctx, "one")); err != nil {
		return err
	}
	masterBefore, masterErr := memory(fleet.Master.PID(), "VmRSS")
	minionBefore, minionErr := memory(minion.PID(), "VmRSS")
	copied := filepath.Join(minion.Dir, "large")
	began := time.Now()
	err = check{command: []string{"salt", "one", "cp.get_file", "salt://large", copied}, counts: map[string]int{copied: 1}}.run(ctx, fleet)
	took := time.Since(began)
	masterPeak, masterPeakErr := memory(fleet.Master.PID(), "VmHWM")
	minionPeak, minionPeakErr := memory(minion.PID(), "VmHWM")
	if err := errors.Join(err, masterErr, minionErr, masterPeakErr, minionPeakErr); err != nil {
		return err
	}
	b.add("`cp.get_file` of 1 GiB", fmt.Sprintf("%s; %s more on the master, %s more on the minion",
		showTime(took), showMemory(masterPeak-masterBefore), showMemory(minionPeak-minionBefore)), "")
	return check{command: []string{"salt", "one", "file.get_hash", copied}, counts: map[string]int{sum: 1}}.run(ctx, fleet)
}
