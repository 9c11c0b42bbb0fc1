package pkg

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
)

// apk is Alpine's database.
type apk struct{ root string }

func (a apk) path() string { return filepath.Join(a.root, "lib/apk/db/installed") }

func (a apk) paths(context.Context) ([]string, error) { return []string{a.path()}, nil }

// list reads the database, since apk prints a name and a version with nothing sure between them.
func (a apk) list(context.Context) (inventory, error) {
	content, err := os.ReadFile(a.path())
	return parseAPK(string(content)), err
}

// parseAPK reads paragraphs of lines such as "P:musl" and "V:1.2.4-r2".
func parseAPK(database string) inventory {
	installed, providers := versions{}, map[string]string{}
	for paragraph := range strings.SplitSeq(database, "\n\n") {
		var name, version string
		for line := range strings.SplitSeq(paragraph, "\n") {
			switch letter, value, _ := strings.Cut(line, ":"); letter {
			case "P":
				name = value
			case "V":
				version = value
			case "p":
				for provided := range strings.FieldsSeq(value) {
					virtual, _, _ := strings.Cut(provided, "=")
					providers[virtual] = name
				}
			}
		}
		if name != "" {
			installed.add(name, version)
		}
	}
	return inventory{installed: installed, providers: providers}
}

func (apk) compare(ctx context.Context, a, b string) (int, error) {
	if err := hosttool.CheckOperand("version", a, b); err != nil {
		return 0, err
	}
	sign, err := query(ctx, "apk", "version", "--test", a, b)
	order := slices.Index([]string{"<", "=", ">"}, sign)
	if err == nil && order < 0 {
		err = fmt.Errorf("apk cannot compare the versions %q and %q", a, b)
	}
	return order - 1, err
}
