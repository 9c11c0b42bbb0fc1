package pkg

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// pacmanTool is the manager of the Arch family.
type pacmanTool struct{ *Host }

func (p pacmanTool) transact(ctx context.Context, args ...[]string) error {
	return p.do(ctx, call{program: "pacman", transaction: true, args: slices.Concat(
		[]string{"--noconfirm", "--noprogressbar"}, when(p.Options.DownloadOnly, "--downloadonly"), slices.Concat(args...))})
}

// ask runs a query, whose status is 1 if it finds nothing.
func (p pacmanTool) ask(ctx context.Context, args ...string) ([]string, error) {
	output, err := p.read(ctx, call{program: "pacman", args: args, ok: []int{1}})
	return lines(output), err
}

func (p pacmanTool) refresh(ctx context.Context) (data.Value, error) {
	output, err := p.read(ctx, call{program: "pacman", args: []string{"--sync", "--refresh", "--noprogressbar"}})
	fetched := &data.Map{}
	for _, line := range lines(output) {
		if f := strings.Fields(line); len(f) > 1 && line[0] == ' ' {
			fetched.Set(f[0], !strings.HasSuffix(line, "is up to date"))
		}
	}
	return fetched, err
}

// candidates takes each name from the first repository that has it, as pacman does.
func (p pacmanTool) candidates(ctx context.Context, names []string) (map[string]string, error) {
	output, err := p.read(ctx, call{program: "pacman", args: append([]string{"--sync", "--list", "--"}, p.Options.FromRepo...)})
	found := map[string]string{}
	for _, line := range lines(output) {
		if f := strings.Fields(line); len(f) > 2 && found[f[1]] == "" && slices.Contains(names, f[1]) {
			found[f[1]] = f[2]
		}
	}
	return found, err
}

func (p pacmanTool) available(ctx context.Context, names []string) (versions, error) {
	candidates, err := p.candidates(ctx, names)
	offered := versions{}
	for name, version := range candidates {
		offered.add(name, version)
	}
	return offered, err
}

func (p pacmanTool) upgrades(ctx context.Context) (map[string]string, error) {
	answer, err := p.ask(ctx, "--query", "--upgrades")
	found := map[string]string{}
	for _, line := range answer {
		if f := strings.Fields(line); len(f) == 4 && f[2] == "->" { // A fifth word is [ignored].
			found[f[0]] = f[3]
		}
	}
	return found, err
}

func (p pacmanTool) provider(ctx context.Context, name string) (string, error) {
	answer, err := p.ask(ctx, "--query", "--quiet", "--", name)
	return cmp.Or(answer...), err
}

func (p pacmanTool) install(ctx context.Context, requests []request) error {
	operands := []string{"--"}
	for _, r := range requests {
		if len(p.Options.FromRepo) > 0 {
			r.name = p.Options.FromRepo[0] + "/" + r.name
		}
		operands = append(operands, cmp.Or(r.path, r.name))
	}
	needed := when(!requests[0].reinstall, "--needed")
	if requests[0].path != "" {
		return p.transact(ctx, []string{"--upgrade"}, needed, operands)
	}
	// Arch does not support installing from new lists onto an old system.
	return p.transact(ctx, []string{"--sync"}, when(valueOr(p.Options.SysUpgrade, p.refreshed), "--sysupgrade"), needed, operands)
}

func (p pacmanTool) remove(ctx context.Context, targets []Target, purge bool) error {
	return p.transact(ctx, []string{"--remove"}, when(purge, "--recursive"), []string{"--"}, Names(targets))
}

func (p pacmanTool) upgrade(ctx context.Context, names []string) error {
	return p.transact(ctx, []string{"--sync"}, when(len(names) == 0, "--sysupgrade"), []string{"--needed", "--"}, names)
}

func (pacmanTool) inspect(ctx context.Context, path string) (string, error) {
	output, err := query(ctx, "pacman", "--query", "--file", "--", path)
	_, version, _ := strings.Cut(output, " ")
	return version, err
}

func (p pacmanTool) owner(ctx context.Context, path string) (string, error) {
	answer, err := p.ask(ctx, "--query", "--quiet", "--owns", "--", path)
	return cmp.Or(answer...), err
}

func (pacmanTool) files(ctx context.Context, name string) ([]string, error) {
	output, err := query(ctx, "pacman", "--query", "--quiet", "--list", "--", name)
	return lines(output), err
}
