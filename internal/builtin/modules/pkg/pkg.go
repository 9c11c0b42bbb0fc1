// Package pkg is Salt's pkg module. The os_family grain chooses the package manager.
package pkg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) { system.register(r) }

// system is shared by templates and states, so that a run reads the host's one database once.
var system = &module{root: "/"}

type module struct {
	root  string // of the files that are read directly
	cache cache
}

func (m *module) register(r *fn.Registry) {
	fn.Add(r, "pkg.list_pkgs", "Return the version of every installed package.", m.listPackages)
	fn.Add(r, "pkg.version", "Return a package's version, or '' if it is not installed; for several, a map.", m.version)
	fn.Add(r, "pkg.version_cmp", "Compare two versions as the package manager does, giving -1, 0 or 1.", m.versionCompare)
	fn.Add(r, "pkg.info_installed", "Describe installed packages.", m.infoInstalled)
	m.registerChanges(r)
	m.registerQueries(r)
}

// A database records the installed packages.
type database interface {
	// paths returns files of which one changes whenever the result of list does.
	paths(ctx context.Context) ([]string, error)
	list(ctx context.Context) (inventory, error)
	compare(ctx context.Context, a, b string) (int, error)
}

// A describer is a database that has pkg.info_installed.
type describer interface {
	// describe returns the named packages, or all, with the newest version of each first.
	describe(ctx context.Context, query infoArgs) ([]description, error)
}

// An inventory holds the versions of packages, by name. Only dpkg has any but installed ones.
type inventory struct {
	installed, removed, purgeDesired versions

	selections map[string]string // dpkg: install, hold, deinstall or purge
	providers  map[string]string // dpkg and apk: for a virtual name, an installed package that provides it
}

type versions map[string][]string

// add keeps a package's versions sorted as text, as Salt does.
func (v versions) add(name, version string) {
	if i, found := slices.BinarySearch(v[name], version); !found {
		v[name] = slices.Insert(v[name], i, version)
	}
}

type description struct {
	name   string
	fields *data.Map
}

func (m *module) database(env fn.Env) (database, error) {
	grains := env.Grains()
	arch, _ := grains.Value("osarch").(string)
	switch family := grains.Value("os_family"); family {
	case "Debian":
		return dpkg{root: m.root, arch: arch}, nil
	case "RedHat", "Suse":
		return rpm{arch: arch}, nil
	case "Alpine":
		return apk{root: m.root}, nil
	case "Arch":
		return pacman{}, nil
	default:
		return nil, fmt.Errorf("no package manager is known for the os_family grain %s", data.Repr(family))
	}
}

type listArgs struct {
	AsList       bool       `arg:"versions_as_list" doc:"give a list of versions, not text with commas"`
	Removed      bool       `arg:"removed" doc:"dpkg: the packages of which only configuration is left"`
	PurgeDesired bool       `arg:"purge_desired" doc:"dpkg: the packages that are marked to be purged"`
	Attr         data.Value `arg:"attr,keyword" doc:"refused: use pkg.info_installed"`
	Others       *data.Map  `arg:"**kwargs" doc:"ignored, since states pass theirs on; but root is refused"`
}

// selected returns a map that is shared, and must not be changed.
func (m *module) selected(ctx context.Context, env fn.Env, a listArgs) (versions, error) {
	if a.Attr != nil || a.Others.Value("root") != nil {
		return nil, fmt.Errorf("the arguments %q and %q are not supported", "attr", "root")
	}
	db, err := m.database(env)
	if err != nil {
		return nil, err
	}
	all, err := m.cache.inventory(ctx, db)
	switch {
	case a.Removed:
		return all.removed, err
	case a.PurgeDesired:
		return all.purgeDesired, err
	}
	return all.installed, err
}

func (a listArgs) format(all []string) data.Value {
	if a.AsList {
		return data.ListOf(all...)
	}
	return strings.Join(all, ",")
}

func (m *module) listPackages(ctx context.Context, env fn.Env, a listArgs) (data.Value, error) {
	packages, err := m.selected(ctx, env, a)
	result := &data.Map{}
	for _, name := range sortedKeys(packages) {
		result.Set(name, a.format(packages[name]))
	}
	return result, err
}

type versionArgs struct {
	Names []string `arg:"*names" doc:"packages; a name with * is a glob"`
	listArgs
}

func (m *module) version(ctx context.Context, env fn.Env, a versionArgs) (data.Value, error) {
	packages, err := m.selected(ctx, env, a.listArgs)
	if err != nil {
		return nil, err
	}
	result, globbed := &data.Map{}, false
	for _, name := range a.Names {
		if !strings.Contains(name, "*") {
			result.Set(name, a.format(packages[name]))
			continue
		}
		globbed = true
		pattern := glob.Compile(name)
		for _, candidate := range sortedKeys(packages) {
			if pattern.Match(candidate) {
				result.Set(candidate, a.format(packages[candidate]))
			}
		}
	}
	if result.Len() == 1 && !globbed {
		return result.Value(a.Names[0]), nil
	}
	return result, nil
}

type compareArgs struct {
	A           string    `arg:"pkg1,required" alias:"ver1" doc:"a version"`
	B           string    `arg:"pkg2,required" alias:"ver2" doc:"another"`
	IgnoreEpoch bool      `arg:"ignore_epoch" doc:"drop what precedes a colon"`
	Others      *data.Map `arg:"**kwargs" doc:"ignored"`
}

func (m *module) versionCompare(ctx context.Context, env fn.Env, a compareArgs) (data.Value, error) {
	db, err := m.database(env)
	if err != nil {
		return nil, err
	}
	if a.IgnoreEpoch {
		_, a.A = cutEpoch(a.A)
		_, a.B = cutEpoch(a.B)
	}
	return db.compare(ctx, a.A, a.B)
}

type infoArgs struct {
	Names       []string   `arg:"*names" doc:"packages; all if none is given"`
	Failhard    bool       `arg:"failhard" default:"true" doc:"dpkg: fail if a package is unknown"`
	Attr        string     `arg:"attr" doc:"the fields that are wanted, separated by commas"`
	AllVersions bool       `arg:"all_versions" doc:"give a list for each package, with an item for each version"`
	Errors      data.Value `arg:"errors" doc:"ignored"`
}

func (a infoArgs) wants(field string) bool {
	return a.Attr == "" || slices.Contains(strings.Split(a.Attr, ","), field)
}

func (m *module) infoInstalled(ctx context.Context, env fn.Env, a infoArgs) (data.Value, error) {
	db, err := m.database(env)
	if err != nil {
		return nil, err
	}
	d, ok := db.(describer)
	if !ok {
		return nil, fmt.Errorf("pkg.info_installed is not available on %v; use pkg.version", env.Grains().Value("os_family"))
	}
	if err := hosttool.CheckOperand("package", a.Names...); err != nil {
		return nil, err
	}
	all, err := d.describe(ctx, a)
	result := &data.Map{}
	for _, p := range all {
		switch earlier := result.Value(p.name).(type) {
		case *data.List:
			earlier.Items = append(earlier.Items, p.fields)
		case nil:
			if result.Set(p.name, p.fields); a.AllVersions {
				result.Set(p.name, data.ListOf(p.fields))
			}
		}
	}
	return result, err
}

// query fails whenever the program does: part of a list would make packages look absent.
func query(ctx context.Context, program string, args ...string) (string, error) {
	out, err := hosttool.Do(ctx, program, args...)
	return out.Stdout, err
}
