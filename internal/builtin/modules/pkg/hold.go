package pkg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A holder is a manager that can keep a package at its version.
type holder interface {
	// holds returns the held names. Only zypper's can have a version.
	holds(ctx context.Context) (map[string]string, error)
	setHold(ctx context.Context, t Target, hold bool) error
}

// CanHold reports whether the package manager has holds.
func (h *Host) CanHold() bool {
	_, ok := h.manager.(holder)
	return ok
}

// Holds returns the held packages. With zypper, a hold may name a version.
func (h *Host) Holds(ctx context.Context) (map[string]string, error) {
	if !h.CanHold() {
		return nil, fmt.Errorf("packages cannot be held on %s", h.Family())
	}
	return h.manager.(holder).holds(ctx)
}

// SetHold holds or releases a package, and returns Salt's account of it: name, changes, result and comment.
func (h *Host) SetHold(ctx context.Context, t Target, hold bool) (*data.Map, error) {
	holds, err := h.Holds(ctx)
	if err != nil {
		return nil, err
	}
	changes := &data.Map{}
	version, held := holds[t.Name]
	if held != hold {
		free := ""
		if h.Family() == "Debian" {
			all, err := h.inventory(ctx)
			if free = all.selections[t.Name]; err != nil {
				return nil, err
			}
		}
		if changes = Change(free, "hold"); !hold {
			t.Version, changes = version, Change("hold", strings.Replace(free, "hold", "install", 1))
		}
		if err := h.manager.(holder).setHold(ctx, t, hold); err != nil {
			return nil, err
		}
		if holds, err = h.Holds(ctx); err != nil {
			return nil, err
		} else if _, now := holds[t.Name]; now == held {
			return nil, fmt.Errorf("the package manager left the hold on %s as it was; is that a package it knows?", t.Name)
		}
	}
	return data.MapOf("name", t.Name, "changes", changes, "result", true, "comment", h.HoldComment(t.Name, hold, held != hold)), nil
}

// HoldComment says that a package is held or not, and whether that is new.
func (h *Host) HoldComment(name string, hold, changed bool) string {
	fact := map[string]string{"Debian": "is already set not to be held", "RedHat": "is not being held", "Suse": "was already unheld"}[h.Family()]
	switch {
	case hold && changed:
		fact = "is now being held"
	case hold:
		fact = "is already set to be held"
	case changed && h.Family() == "Debian":
		fact = "is no longer being held"
	case changed:
		fact = "is no longer held"
	}
	return fmt.Sprintf("Package %s %s.", name, fact)
}

// withoutHolds lifts the holds on targets while install runs, if update_holds allows.
func (h *Host) withoutHolds(ctx context.Context, targets []Target, install func() error) (err error) {
	manager, ok := h.manager.(holder)
	if !ok {
		return install()
	}
	holds, err := manager.holds(ctx)
	if err != nil {
		return err
	}
	names := Names(targets)
	maps.DeleteFunc(holds, func(name, _ string) bool { return !slices.Contains(names, name) })
	if !valueOr(h.Options.UpdateHolds, h.Family() == "Debian") {
		if err = install(); err != nil && len(holds) > 0 {
			err = fmt.Errorf("%w\nHeld, and update_holds is not set: %s", err, strings.Join(sortedKeys(holds), ", "))
		}
		return err
	}
	for name, version := range holds {
		t := Target{Name: name, Version: version}
		if err := manager.setHold(ctx, t, false); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, manager.setHold(context.WithoutCancel(ctx), t, true)) }()
	}
	return install()
}
