package textfile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAnothersChangeIsNotUndone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	f, err := Read(path)
	if err != nil || f.Exists() {
		t.Fatalf("a missing file: %v", err)
	}
	if err := os.WriteFile(path, []byte("theirs"), 0o600); err != nil {
		t.Fatal(err)
	}
	err = f.Save("mine")
	if text, _ := os.ReadFile(path); !errors.Is(err, ErrChanged) || string(text) != "theirs" {
		t.Errorf("got %v, and the file has %q", err, text)
	}
}

func TestAPipeIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err == nil {
		t.Error("it was read")
	}
}
