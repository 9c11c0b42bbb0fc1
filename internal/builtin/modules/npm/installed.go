package npm

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// ParseReport returns the JSON object that output ends with, or else output itself.
// npm may print lines before the object.
func ParseReport(output string) data.Value {
	start := strings.LastIndex("\n"+output, "\n{")
	if report, err := data.ParseJSON([]byte(output[max(start, 0):])); err == nil {
		return report
	}
	return output
}

// A Root is a node_modules folder.
type Root string

// Root returns where packages go. It starts npm only if that is not plain to see.
func (n NPM) Root(ctx context.Context) (Root, error) {
	if n.tool.Dir != "" {
		for _, mark := range []string{"package.json", "node_modules"} {
			if _, err := os.Stat(filepath.Join(n.tool.Dir, mark)); err == nil {
				return Root(filepath.Join(n.tool.Dir, "node_modules")), nil
			}
		}
	}
	out, err := n.query(ctx, "root")
	return Root(out.Stdout), cmp.Or(err, usertool.Failure("npm", out))
}

// Version returns that of an installed package. It is empty for one that has none.
func (r Root) Version(name string) (version string, installed bool) {
	f, err := files.OpenRegular(filepath.Join(string(r), name, "package.json")) // The folder may be a user's.
	if err != nil {
		return "", false
	}
	defer f.Close()
	var manifest struct{ Version string }
	content, err := files.ReadAll(f.Name(), f)
	installed = filepath.IsLocal(name) && err == nil && json.Unmarshal(content, &manifest) == nil
	return manifest.Version, installed
}

// Versions returns those of all packages, by name.
func (r Root) Versions() map[string]string {
	versions := map[string]string{}
	var read func(scope string)
	read = func(scope string) {
		entries, _ := os.ReadDir(filepath.Join(string(r), scope)) // There is no folder before the first package.
		for _, entry := range entries {
			name := filepath.Join(scope, entry.Name())
			if version, ok := r.Version(name); ok {
				versions[name] = version
			} else if scope == "" && name[0] == '@' {
				read(name)
			}
		}
	}
	read("")
	return versions
}

// SplitSpec splits name@version. The name is empty for a URL or a path, which does not tell it.
func SplitSpec(spec string) (name, version string) {
	scoped := strings.HasPrefix(spec, "@")
	name, version, _ = strings.Cut(strings.TrimPrefix(spec, "@"), "@")
	switch {
	case scoped:
		return "@" + name, version
	case strings.ContainsAny(name, "/:") || strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".tgz"):
		return "", ""
	}
	return name, version
}

// Satisfied returns name@version of the installed package that fits spec, or "" if there is none or
// only the registry can tell.
func (n NPM) Satisfied(ctx context.Context, root Root, spec string) (string, error) {
	name, wanted := SplitSpec(spec)
	have, installed := root.Version(name)
	switch {
	case !installed:
		return "", nil
	case wanted == "" || wanted == have:
		return name + "@" + have, nil
	case !strings.ContainsAny(wanted[:1], "0123456789^~<>=*"): // A tag such as latest.
		return "", nil
	}
	out, err := n.query(ctx, "list", "--json", "--depth=0", spec)
	tree, _ := ParseReport(out.Stdout).(*data.Map)
	if matches, _ := tree.Value("dependencies").(*data.Map); !matches.Has(name) {
		return "", err
	}
	return name + "@" + have, err
}
