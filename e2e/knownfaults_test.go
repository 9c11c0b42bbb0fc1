package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEveryKnownFaultHasItsTests(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("known-faults.md")
	must(t, err)
	for series, count := range map[string]int{"F": 34, "S": 21} {
		for n := 1; n <= count; n++ {
			number := fmt.Sprintf("%s%02d", series, n)
			row := regexp.MustCompile(`(?m)^\| ` + number + ` \|[^|]+\| (.+) \|$`).FindSubmatch(page)
			if row == nil {
				t.Fatalf("%s has no row", number)
			}
			for name := range strings.SplitSeq(strings.ReplaceAll(string(row[1]), "`", ""), ", ") {
				if !testExists(name) {
					t.Errorf("%s: there is no test %s", number, name)
				}
			}
		}
	}
}

func testExists(name string) bool {
	folder, function, isGo := strings.Cut(name, ":")
	if !isGo {
		_, err := os.Stat(filepath.Join("testdata", "scripts", name+".txtar"))
		return err == nil
	}
	if folder != "e2e" {
		folder = filepath.Join("internal", folder)
	}
	paths, _ := filepath.Glob(filepath.Join("..", folder, "*_test.go"))
	return slices.ContainsFunc(paths, func(path string) bool {
		source, _ := os.ReadFile(path)
		return strings.Contains(string(source), "\nfunc "+function+"(")
	})
}
