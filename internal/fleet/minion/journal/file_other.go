//go:build !linux

package journal

import "os"

// reserveSpace does nothing: only Linux keeps disk aside past a file's end.
func reserveSpace(*os.File, int64, int64) {}

func syncData(file *os.File) error { return file.Sync() }
