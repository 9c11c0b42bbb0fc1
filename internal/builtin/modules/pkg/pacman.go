package pkg

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
)

// pacman is the database of the Arch family.
type pacman struct{}

// paths names the folder that has an entry for each name and version.
func (pacman) paths(ctx context.Context) ([]string, error) {
	dir, err := query(ctx, "pacman-conf", "DBPath")
	return []string{filepath.Join(dir, "local"), filepath.Join(dir, "db.lck")}, err
}

func (pacman) list(ctx context.Context) (inventory, error) {
	output, err := query(ctx, "pacman", "--query")
	installed := versions{}
	for line := range strings.Lines(output) {
		if f := strings.Fields(line); len(f) >= 2 {
			installed.add(f[0], f[1])
		}
	}
	return inventory{installed: installed}, err
}

func (pacman) compare(ctx context.Context, a, b string) (int, error) {
	if err := hosttool.CheckOperand("version", a, b); err != nil {
		return 0, err
	}
	output, err := query(ctx, "vercmp", a, b)
	if err != nil {
		return 0, err
	}
	order, err := strconv.Atoi(output)
	return cmp.Compare(order, 0), err
}
