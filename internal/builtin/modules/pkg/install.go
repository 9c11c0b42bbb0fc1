package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A request is a Target with all choices made.
type request struct {
	name      string
	version   string // exact, or "" to let the package manager choose
	latest    bool   // version is the package manager's own choice, and need not be pinned
	path      string // of a package file
	downgrade bool
	reinstall bool // of the version that is installed
}

// operand names a request as apt and apk take it.
func (r request) operand() string {
	switch {
	case r.path != "":
		return r.path
	case r.version == "" || r.latest:
		return r.name
	}
	return r.name + "=" + r.version
}

// Install installs packages, and returns what changed even if it fails. saltenv is for their sources.
func (h *Host) Install(ctx context.Context, targets []Target, saltenv string) (*data.Map, error) {
	var requests []request
	changes, err := h.track(ctx, func() error {
		return h.withoutHolds(ctx, targets, func() (err error) {
			if requests, err = h.resolve(ctx, targets, saltenv); err != nil {
				return err
			}
			// Asked to reinstall, some package managers refuse whatever is not installed.
			for _, reinstall := range []bool{false, true} {
				batch := slices.DeleteFunc(slices.Clone(requests), func(r request) bool { return r.reinstall != reinstall })
				if len(batch) > 0 && err == nil {
					err = h.manager.install(ctx, batch)
				}
			}
			return err
		})
	})
	for _, r := range requests {
		if err == nil && r.reinstall && !changes.Has(r.name) && !h.Options.DownloadOnly {
			changes.Set(r.name, Change(r.version, r.version))
		}
	}
	return changes, err
}

func (h *Host) resolve(ctx context.Context, targets []Target, saltenv string) ([]request, error) {
	var latest, pinned []string
	for _, t := range targets {
		if t.Version == Latest {
			latest = append(latest, t.Name)
		} else if t.Version != "" {
			pinned = append(pinned, t.Name)
		}
	}
	installed, err := h.Installed(ctx)
	if err != nil {
		return nil, err
	}
	candidates, err := h.Candidates(ctx, latest)
	var offered versions
	if err == nil && len(pinned) > 0 {
		offered, err = h.manager.available(ctx, pinned)
	}
	if err != nil {
		return nil, err
	}
	requests := make([]request, len(targets))
	for i, t := range targets {
		r, current := request{name: t.Name}, installed[t.Name]
		switch {
		case t.Source != "":
			r.path, r.version, err = h.Fetch(ctx, t, saltenv)
		case t.Version == Latest:
			r.version, r.latest = candidates[t.Name], true
		case t.Version != "":
			choices := offered[h.normalize(t.Name)]
			if r.version, err = h.newest(ctx, choices, t.Version); err == nil && r.version == "" {
				err = fmt.Errorf("No version matching '%s' could be found (available: %s)", t, cmp.Or(strings.Join(choices, ", "), "None")) //nolint:staticcheck // Salt's words.
			}
		case t.Reinstall:
			r.version, err = h.newest(ctx, current, "")
			r.latest = true
		}
		r.reinstall = t.Reinstall && slices.Contains(current, r.version)
		if err == nil && r.version != "" {
			r.downgrade, err = h.Satisfies(ctx, current, ">"+r.version, false)
		}
		if err != nil {
			return nil, err
		}
		requests[i] = r
	}
	return requests, nil
}

// Fetch brings the file of a target with a Source to this machine, and reads its version.
func (h *Host) Fetch(ctx context.Context, t Target, saltenv string) (path, version string, err error) {
	f, path, err := cp.Download{URL: t.Source, Saltenv: saltenv, Unverified: !h.Options.VerifySSL}.Fetch(ctx, h.env)
	if err != nil {
		return "", "", fmt.Errorf("cannot fetch the file of %s: %w", t.Name, err)
	}
	defer f.Close()
	// Package managers tell a file from a name by its ending.
	if ending := map[string]string{"Debian": ".deb", "RedHat": ".rpm", "Suse": ".rpm", "Alpine": ".apk"}[h.Family()]; !strings.HasSuffix(path, ending) {
		dir, err := h.scratch()
		if err != nil {
			return "", "", err
		}
		path = filepath.Join(dir, filepath.Base(t.Name)+ending)
		renamed, err := files.Dest{Path: path, Mode: 0o600}.Write(f)
		if err != nil {
			return "", "", err
		}
		defer renamed.Close()
	}
	version, err = h.manager.inspect(ctx, path)
	return path, version, err
}

// Remove removes those targets that are installed at the wanted version. Its result is that of pkg.remove or pkg.purge.
func (h *Host) Remove(ctx context.Context, targets []Target, purge bool) (*data.Map, error) {
	before, err := h.inventory(ctx)
	if err != nil {
		return nil, err
	}
	present, err := h.Present(ctx, targets, purge)
	if err != nil || len(present) == 0 {
		return &data.Map{}, err
	}
	changes, err := h.track(ctx, func() error { return h.manager.remove(ctx, present, purge) })
	if !purge || h.Family() != "Debian" || changes == nil || err != nil && changes.Len() == 0 {
		return changes, err
	}
	leftovers, readErr := h.Leftovers(ctx)
	return data.MapOf("removed", difference(before.removed, leftovers), "installed", changes), errors.Join(err, readErr)
}

// Present returns the targets that Remove would act on. One with a version comes back once for
// each installed version that matches.
func (h *Host) Present(ctx context.Context, targets []Target, purge bool) ([]Target, error) {
	all, err := h.inventory(ctx)
	if err != nil {
		return nil, err
	}
	var present []Target
	for _, t := range targets {
		if purge && all.removed[t.Name] != nil || t.Version == "" && all.installed[t.Name] != nil {
			present = append(present, Target{Name: t.Name})
			continue
		}
		for _, version := range all.installed[t.Name] {
			if matches, err := h.Satisfies(ctx, []string{version}, t.Version, false); err != nil {
				return nil, err
			} else if matches {
				present = append(present, Target{Name: t.Name, Version: version})
			}
		}
	}
	return present, nil
}

// Upgrade upgrades the named packages, or all, and returns what changed even if it fails.
func (h *Host) Upgrade(ctx context.Context, names []string) (*data.Map, error) {
	return h.track(ctx, func() error { return h.manager.upgrade(ctx, names) })
}
