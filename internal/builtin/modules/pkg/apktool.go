package pkg

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// apkTool is Alpine's manager.
type apkTool struct{ *Host }

func (a apkTool) transact(ctx context.Context, verb string, args ...[]string) error {
	if a.Options.DownloadOnly {
		return fmt.Errorf("downloadonly is not available on %s", a.Family())
	}
	return a.do(ctx, call{program: "apk", transaction: true, args: slices.Concat(
		[]string{verb, "--no-progress"}, when(a.Options.SkipVerify, "--allow-untrusted"), slices.Concat(args...))})
}

func (a apkTool) ask(ctx context.Context, args ...string) ([]string, error) {
	output, err := a.read(ctx, call{program: "apk", args: slices.Concat(
		when(a.ReadOnly, "--no-network"), when(a.Options.SkipVerify, "--allow-untrusted"), args)})
	return lines(output), err
}

func (a apkTool) refresh(ctx context.Context) (data.Value, error) {
	answer, err := a.ask(ctx, "update")
	fetched := &data.Map{}
	for _, line := range answer {
		if _, repository, found := strings.Cut(line, "["); found {
			fetched.Set(strings.TrimSuffix(repository, "]"), true)
		}
	}
	return fetched, err
}

// available reads "name policy:", under which is each version, and under that where it is.
// A repository with a tag, such as @edge, is used only for packages that ask for it.
func (a apkTool) available(ctx context.Context, names []string) (versions, error) {
	answer, err := a.ask(ctx, append([]string{"policy", "--"}, names...)...)
	offered := versions{}
	var name, version string
	for _, line := range answer {
		switch text := strings.TrimSpace(line); {
		case line[0] != ' ':
			name = strings.TrimSuffix(text, " policy:")
		case !strings.HasPrefix(line, "    "):
			version = strings.TrimSuffix(text, ":")
		case !strings.HasPrefix(text, "@"):
			offered.add(name, version)
		}
	}
	return offered, err
}

func (a apkTool) candidates(ctx context.Context, names []string) (map[string]string, error) {
	offered, err := a.available(ctx, names)
	if err != nil {
		return nil, err
	}
	return a.newestOfEach(ctx, offered, names)
}

// upgrades reads lines such as "(1/2) Upgrading musl (1.2.4-r1 -> 1.2.4-r2)".
func (a apkTool) upgrades(ctx context.Context) (map[string]string, error) {
	answer, err := a.ask(ctx, "upgrade", "--simulate", "--no-self-upgrade")
	found := map[string]string{}
	for _, line := range answer {
		if _, rest, ok := strings.Cut(line, ") Upgrading "); ok {
			if f := strings.Fields(rest); len(f) == 4 {
				name, _, _ := strings.Cut(f[0], "@")
				found[name] = strings.TrimSuffix(f[3], ")")
			}
		}
	}
	return found, err
}

func (a apkTool) provider(ctx context.Context, name string) (string, error) {
	all, err := a.inventory(ctx)
	return all.providers[name], err
}

func (a apkTool) install(ctx context.Context, requests []request) error {
	var operands, names []string
	upgrade := false
	for _, r := range requests {
		upgrade, names = upgrade || r.latest, append(names, r.name)
		operands = append(operands, r.operand())
	}
	if requests[0].reinstall {
		return a.transact(ctx, "fix", []string{"--reinstall", "--"}, names)
	}
	return a.transact(ctx, "add", when(upgrade, "--upgrade"), []string{"--"}, operands)
}

func (a apkTool) remove(ctx context.Context, targets []Target, purge bool) error {
	return a.transact(ctx, "del", when(purge, "--purge"), []string{"--"}, Names(targets))
}

func (a apkTool) upgrade(ctx context.Context, names []string) error {
	return a.transact(ctx, "upgrade", []string{"--"}, names)
}

// inspect reads .PKGINFO, since apk cannot describe a file. A package is gzip streams that join into one tar file.
func (apkTool) inspect(_ context.Context, path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	unpacked, err := gzip.NewReader(f)
	for archive := tar.NewReader(unpacked); err == nil; {
		var header *tar.Header
		if header, err = archive.Next(); err == nil && header.Name == ".PKGINFO" {
			info, _ := io.ReadAll(io.LimitReader(archive, 1<<20))
			if _, rest, found := strings.Cut(string(info), "\npkgver = "); found {
				version, _, _ := strings.Cut(rest, "\n")
				return version, nil
			}
		}
	}
	return "", fmt.Errorf("%s is not an apk package: %w", path, err)
}

func (a apkTool) owner(ctx context.Context, path string) (string, error) {
	return a.read(ctx, call{program: "apk", args: []string{"info", "--quiet", "--who-owns", "--", path}, ok: []int{1}})
}

func (a apkTool) files(ctx context.Context, name string) ([]string, error) {
	paths, err := a.ask(ctx, "info", "--quiet", "--contents", "--", name)
	for i, path := range paths {
		paths[i] = "/" + path
	}
	return paths, err
}
