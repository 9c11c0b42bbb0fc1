package status

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

type diskUsageArgs struct {
	Selectors []string `arg:"*args" doc:"paths, or globs for types of file system such as ext?; every mount if absent"`
}

func diskUsage(_ context.Context, _ fn.Env, a diskUsageArgs) (data.Value, error) {
	mounts, err := os.ReadFile("/proc/mounts")
	if err != nil {
		return nil, err
	}
	usage := &data.Map{}
	for _, dir := range selectPaths(string(mounts), a.Selectors) {
		if available, total, err := space(dir); err == nil {
			usage.Set(dir, data.MapOf("available", available, "total", total))
		} else if !errors.Is(err, fs.ErrNotExist) {
			usage.Set(dir, data.MapOf("available", nil, "total", nil))
		}
	}
	return usage, nil
}

func selectPaths(mounts string, selectors []string) []string {
	paths := slices.DeleteFunc(slices.Clone(selectors), func(s string) bool { return !path.IsAbs(s) })
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for row := range rows(mounts, 3) {
		if len(selectors) == 0 || slices.ContainsFunc(selectors, func(s string) bool { return glob.Match(s, row[2]) }) {
			paths = append(paths, unescape.Replace(row[1]))
		}
	}
	return paths
}
