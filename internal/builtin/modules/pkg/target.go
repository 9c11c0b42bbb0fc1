package pkg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// Latest is the version that stands for the newest one.
const Latest = "latest"

// A Target is a package that the operator named.
type Target struct {
	Name      string
	Version   string // "" for any; Latest; or conditions, such as "1.2*" and ">=1, <2"
	Source    string // the URL or path of a package file
	Reinstall bool
}

// String gives the name and the wanted version.
func (t Target) String() string {
	if t.Version == "" || strings.ContainsAny(t.Version[:1], "<>=!") {
		return t.Name + t.Version
	}
	return t.Name + "=" + t.Version
}

// Names returns the name of each target.
func Names(targets []Target) []string {
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.Name
	}
	return names
}

// Targets reads Salt's ways to name packages: pkgs, sources, or else a name and a version.
func (h *Host) Targets(name, version string, pkgs, sources data.Value) ([]Target, error) {
	argument, list := "pkgs", pkgs
	switch {
	case data.Truthy(pkgs) && data.Truthy(sources):
		return nil, errors.New(`Only one of "pkgs" and "sources" is permitted.`) //nolint:staticcheck,revive // Salt's words.
	case data.Truthy(sources):
		argument, list = "sources", sources
	case !data.Truthy(pkgs):
		names := &data.Map{}
		for one := range strings.SplitSeq(name, ",") {
			names.Set(strings.TrimSpace(one), version)
		}
		argument, list = "name", names
	}
	targets, err := parseTargets(list)
	if err != nil {
		return nil, fmt.Errorf("Invalidly formatted '%s' parameter: %w", argument, err) //nolint:staticcheck // Salt's words.
	}
	var unique []Target
	seen := map[string]Target{}
	for _, t := range targets {
		if argument == "sources" {
			if t.Source, t.Version = t.Version, ""; t.Source == "" {
				return nil, fmt.Errorf("sources: %s needs the URL or path of its file", t.Name)
			}
		} else if at := strings.IndexAny(t.Name, "<>="); at > 0 && t.Version == "" {
			t.Name, t.Version = strings.TrimSpace(t.Name[:at]), strings.TrimPrefix(t.Name[at:], "=")
		}
		if err := checkNames(t.Name); err != nil {
			return nil, err
		}
		t.Name = h.normalize(t.Name)
		if earlier, repeated := seen[t.Name]; !repeated {
			unique, seen[t.Name] = append(unique, t), t
		} else if earlier != t {
			return nil, fmt.Errorf("%s names %s twice, in different ways", argument, t.Name)
		}
	}
	return unique, nil
}

// parseTargets takes a list of names and of maps from a name to a version, or one such item.
func parseTargets(list data.Value) ([]Target, error) {
	if text, ok := list.(string); ok {
		var err error
		if list, err = yaml.Load([]byte(text)); err != nil {
			return nil, err
		}
	}
	items, isList := data.Items(list)
	if !isList {
		items = []data.Value{list}
	}
	var targets []Target
	for _, item := range items {
		switch item := item.(type) {
		case string, int, float64:
			targets = append(targets, Target{Name: data.Str(item)})
		case *data.Map:
			for name, version := range item.All() {
				switch version.(type) {
				case nil:
					targets = append(targets, Target{Name: data.Str(name)})
				case string, int, float64:
					targets = append(targets, Target{Name: data.Str(name), Version: strings.TrimSpace(data.Str(version))})
				default:
					return nil, fmt.Errorf("%s has a %s, want text", data.Str(name), data.TypeName(version))
				}
			}
		default:
			return nil, fmt.Errorf("an item is a %s, want a name, or a name and a version", data.TypeName(item))
		}
	}
	return targets, nil
}

// checkNames refuses what a package manager would take for more than a name. To apt, a final dash
// means "remove".
func checkNames(names ...string) error {
	for _, name := range names {
		if name == "" || strings.ContainsAny(name[:1], "-!?~") || strings.HasSuffix(name, "-") ||
			strings.ContainsFunc(name, func(r rune) bool { return data.IsSpace(r) || data.IsControl(r) }) {
			return fmt.Errorf("%q is not the name of a package", name)
		}
	}
	return nil
}

// normalize returns a name as the inventory has it, which is without the host's own architecture.
func (h *Host) normalize(name string) string {
	if !h.Options.Normalize {
		return name
	}
	return h.inventoryName(name)
}

func (h *Host) inventoryName(name string) string {
	switch h.database.(type) {
	case dpkg:
		if base, arch, found := strings.Cut(name, ":"); found && slices.Contains([]string{h.arch(), "all", "any"}, arch) {
			return base
		}
	case rpm:
		if dot := strings.LastIndexByte(name, '.'); dot > 0 && (name[dot+1:] == "noarch" || archFamily(name[dot+1:]) == archFamily(h.arch())) {
			return name[:dot]
		}
	}
	return name
}

// A condition is one comparison with a version.
type condition struct {
	orders  []int // the results of compare that meet it
	version string
}

func parseConditions(wanted string) ([]condition, error) {
	var all []condition
	for text := range strings.SplitSeq(wanted, ",") {
		operator, version := cutRun(strings.TrimSpace(text), func(r rune) bool { return strings.ContainsRune("<>=!", r) })
		orders := map[string][]int{
			"": {0}, "=": {0}, "==": {0}, "!=": {-1, 1}, "<>": {-1, 1}, "<": {-1}, "<<": {-1}, "<=": {-1, 0}, ">": {1}, ">>": {1}, ">=": {0, 1},
		}[operator]
		if version = strings.TrimSpace(version); orders == nil || version == "" || strings.ContainsAny(version, "<>= ") {
			return nil, fmt.Errorf("version %q: want a version, a glob, or comparisons such as '>=1.2, <2'", wanted)
		}
		all = append(all, condition{orders, version})
	}
	return all, nil
}

// Satisfies reports whether one of some versions meets all the wanted conditions.
// With orNewer, a single exact version is only the least that will do.
func (h *Host) Satisfies(ctx context.Context, some []string, wanted string, orNewer bool) (bool, error) {
	if wanted == "" {
		return len(some) > 0, nil
	}
	conditions, err := parseConditions(wanted)
	if err != nil {
		return false, err
	}
	if orNewer && len(conditions) == 1 && slices.Equal(conditions[0].orders, []int{0}) {
		conditions[0].orders = []int{0, 1}
	}
next:
	for _, version := range some {
		for _, c := range conditions {
			if met, err := h.meets(ctx, version, c); err != nil {
				return false, err
			} else if !met {
				continue next
			}
		}
		return true, nil
	}
	return false, nil
}

func (h *Host) meets(ctx context.Context, version string, c condition) (bool, error) {
	ordered := slices.Contains(c.orders, -1) != slices.Contains(c.orders, 1)
	if valueOr(h.Options.IgnoreEpoch, !ordered && !strings.Contains(c.version, ":")) {
		_, version = cutEpoch(version)
		_, c.version = cutEpoch(c.version)
	}
	if glob.Match(c.version, version) {
		return slices.Contains(c.orders, 0), nil
	}
	if !ordered && strings.Contains(c.version, "*") {
		return !slices.Contains(c.orders, 0), nil
	}
	order, err := h.database.compare(ctx, version, c.version)
	return slices.Contains(c.orders, order), err
}

// newest returns the newest of some versions that meets the wanted conditions, or "".
func (h *Host) newest(ctx context.Context, some []string, wanted string) (best string, err error) {
	for _, version := range some {
		order := 1
		met, err := h.Satisfies(ctx, []string{version}, wanted, false)
		if err == nil && met && best != "" {
			order, err = h.database.compare(ctx, version, best)
		}
		if err != nil {
			return "", err
		}
		if met && order > 0 {
			best = version
		}
	}
	return best, nil
}

// newestOfEach is candidates for a package manager that always takes the newest version.
func (h *Host) newestOfEach(ctx context.Context, offered versions, names []string) (map[string]string, error) {
	best := map[string]string{}
	for _, name := range names {
		version, err := h.newest(ctx, offered[h.normalize(name)], "")
		if err != nil {
			return nil, err
		} else if version != "" {
			best[name] = version
		}
	}
	return best, nil
}
