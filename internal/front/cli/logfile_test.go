package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestALogGoesOnAfterRotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "master")
	log, err := newLogFile(path)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(log, "first")
	err = os.Rename(path, path+".2")
	fmt.Fprint(log, "second")
	err = errors.Join(err, os.Rename(path, path+".1"), os.WriteFile(path, nil, 0o600))
	fmt.Fprint(log, "third")
	for suffix, want := range map[string]string{".2": "first", ".1": "second", "": "third"} {
		if got, _ := os.ReadFile(path + suffix); string(got) != want || err != nil {
			t.Errorf("master%s has %q, want %q (error %v)", suffix, got, want, err)
		}
	}
}
