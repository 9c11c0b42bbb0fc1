package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A key that a feature reads from Opts must not be reported as having no effect.
func TestKeysThatAreReadAreNotIgnored(t *testing.T) {
	used := strings.Fields(lateKeys)
	var read []string
	declares := regexp.MustCompile(`key:"(\w+)"`)
	reads := regexp.MustCompile(`[oO]pts(?:\(\))?\.(?:Value|Has)\("(\w+)"\)`)
	err := filepath.WalkDir("../..", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "front/check") {
			return err
		}
		text, err := os.ReadFile(name)
		for _, match := range declares.FindAllSubmatch(text, -1) {
			if filepath.Base(filepath.Dir(name)) == "config" {
				used = append(used, string(match[1]))
			} else {
				read = append(read, string(match[1]))
			}
		}
		for _, match := range reads.FindAllSubmatch(text, -1) {
			read = append(read, string(match[1]))
		}
		return err
	})
	if err != nil || len(read) == 0 {
		t.Fatal(err, len(read))
	}
	for _, key := range read {
		if slices.Contains(strings.Fields(saltKeys), key) && !slices.Contains(used, key) {
			t.Errorf("%s is read from the options; declare it, or add it to lateKeys", key)
		}
	}
}
