package pkgrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Apt is the Repos of the Debian family.
type Apt struct {
	env                     fn.Env
	saltenv                 string
	dir                     string
	launchpad, ppaKeyServer string
}

// parse reads the name of a repository.
func (a *Apt) parse(name string) (source, error) {
	line := strings.TrimSpace(name)
	if strings.HasPrefix(name, "ppa:") {
		owner, archive, err := a.splitPPA(name)
		if err != nil {
			return source{}, err
		}
		line = fmt.Sprintf("deb %s%s/%s/ubuntu %s main", ppaSite, owner, archive, a.codename())
	}
	s, ok := parseSource(line)
	if !ok || strings.ContainsAny(line, "\r\n") {
		return s, errors.New("not a well formatted definition: want one line, such as 'deb https://example.com/debian stable main'")
	}
	return s, nil
}

// List describes the sources by URI.
func (a *Apt) List([]string) (*data.Map, error) {
	tree, err := a.readSources("")
	result := &data.Map{}
	for _, e := range tree.entries() {
		if !result.Has(e.uri) {
			result.Set(e.uri, &data.List{})
		}
		list := result.Value(e.uri).(*data.List)
		list.Items = append(list.Items, e.describe(e.file.path))
	}
	return result, err
}

// Get describes the source that shares a component with name.
func (a *Apt) Get(name string, _ []string) (*data.Map, error) {
	want, err := a.parse(name)
	if err != nil {
		return nil, err
	}
	tree, err := a.readSources("")
	if e, found := find(tree.entries(), want, want); found {
		return e.describe(e.file.path), err
	}
	return &data.Map{}, err
}

// amend applies the definition to the source that the name gave.
func (d Definition) amend(s source) (source, error) {
	s.suite = cmp.Or(d.Dist, s.suite)
	if components := commaList(d.Comps...); len(components) > 0 {
		s.components = components
	}
	s.setOption("arch", strings.Join(commaList(d.Archs...), ","))
	s.setOption("signed-by", d.SignedBy)
	if d.Comments != nil {
		s.comment = strings.Join(strings.Fields(strings.Join(d.Comments, " ")), " ")
	}
	if again, ok := parseSource(s.String()); !ok || !again.same(s) || strings.ContainsFunc(s.String(), data.IsControl) {
		return s, errors.New("dist, comps, architectures and signedby must be plain words")
	}
	if exact := strings.HasSuffix(s.suite, "/"); exact != (len(s.components) == 0) { // Either mistake stops apt altogether.
		return s, errors.New("a suite needs at least one component, unless it ends with a slash, when it must have none")
	}
	return s, nil
}

func (d Definition) checkForApt() error {
	switch {
	case d.Merge:
		return errors.New("consolidate is not supported")
	case d.CleanFile && d.File == "":
		return errors.New("clean_file needs file")
	case d.File != "" && !filepath.IsAbs(d.File):
		return fmt.Errorf("file %q is not an absolute path", d.File)
	case !d.Insecure && strings.HasPrefix(strings.TrimSpace(d.KeyURL), "http:"):
		return errors.New("key_url uses http, and allow_insecure_key is False")
	}
	return nil
}

// strays warns of arguments that mean nothing to apt, but not of those that a state may share with dnf.
func (d Definition) strays() (warnings []string) {
	for name := range d.Others.All() {
		if !slices.Contains([]data.Value{"baseurl", "mirrorlist", "gpgcheck", "gpgkey", "human_name"}, name) {
			warnings = append(warnings, fmt.Sprintf("%s has no effect on an apt repository", data.Repr(name)))
		}
	}
	return warnings
}

// Configure works out how to add or change a source, and its key.
func (a *Apt) Configure(name string, d Definition) (Edit, error) {
	named, err := a.parse(name)
	if err != nil {
		return Edit{}, err
	}
	want, err := d.amend(named)
	enabled, enabledErr := d.enabled()
	if err = cmp.Or(err, enabledErr, d.checkForApt()); err != nil {
		return Edit{}, err
	}
	if d.File != "" {
		d.File = filepath.Clean(d.File)
	}
	tree, err := a.readSources(d.File)
	if err != nil {
		return Edit{}, err
	}
	want.disabled = want.disabled || enabled != nil && !*enabled
	isPPA := strings.HasPrefix(name, "ppa:")
	old, found := find(slices.DeleteFunc(tree.entries(), func(e entry) bool { return !isPPA && d.passesOver(e, want) }), want, named)
	if found {
		want = inherit(want, old, isPPA, enabled != nil, d.Comments != nil)
	} else if isPPA {
		want, d = a.completePPA(name, want, d)
		if tree, err = a.readSources(d.File); err != nil {
			return Edit{}, err
		}
	}
	key, err := d.wantedKey(want)
	if err != nil {
		return Edit{}, err
	}
	edit := Edit{Warnings: d.strays()}
	if *cmp.Or(d.RefreshDB, d.Refresh, new(true)) {
		edit.Refresh = new(pkg.Defaults())
	}
	file := old.file
	if found && old.same(want) {
		if !a.lacks(key) {
			return edit, nil
		}
		edit.Changes = data.MapOf("key", pkg.Change("", key.String()))
	} else {
		if file, err = tree.put(want, old, d); err != nil {
			return Edit{}, err
		}
		if found {
			edit.Changes = differences(old.describe(""), want.describe(""), "comps", "disabled", "dist", "type", "uri", "line", "architectures", "signedby")
		}
	}
	edit.Apply = func(ctx context.Context) (_ data.Value, err error) {
		if isPPA && !found && key.String() == "" {
			if key, err = a.ppaKey(ctx, name, key); err != nil {
				return nil, err
			}
		}
		if err := a.addKey(ctx, key); err != nil { // First: a source without its key would break every refresh.
			return nil, err
		}
		return data.MapOf(name, want.describe(file.path)), tree.save(ctx)
	}
	return edit, nil
}

// passesOver reports whether e is a stanza that cannot stand in for want. One in another file than
// the given one cannot, since that file may be about to go.
func (d Definition) passesOver(e entry, want source) bool {
	return e.file.isDeb822() && (d.File != "" && d.File != e.file.path || e.disabled && !want.disabled)
}

// inherit keeps what the definition leaves open.
func inherit(want source, old entry, isPPA, saysEnabled, saysComment bool) source {
	if !saysEnabled {
		want.disabled = want.disabled || old.disabled
	}
	if !saysComment && want.comment == "" || old.file.isDeb822() {
		want.comment = old.comment
	}
	if isPPA || old.file.isDeb822() && len(want.options) == 0 {
		want.uri, want.options = old.uri, old.options
	}
	// The distribution's own stanza lists many components, of which a state may name some.
	if old.file.isDeb822() && !slices.ContainsFunc(want.components, func(c string) bool { return !slices.Contains(old.components, c) }) {
		want.components = old.components
	}
	return want
}

// put writes want in place of old, which may be the zero entry, and returns the file that it is in.
func (t sourceTree) put(want source, old entry, d Definition) (*sourceFile, error) {
	file := t.file(d.File)
	if d.File == "" && old.file != nil {
		file = old.file
	}
	for _, f := range []*sourceFile{old.file, file} {
		if f != nil && f.isDeb822() {
			return nil, fmt.Errorf("%s is in the deb822 form, which is only read; change it with a file state", f.path)
		}
	}
	switch {
	case old.file == file && !d.CleanFile:
		*old.piece = piece{want.String() + "\n", []source{want}}
		return file, nil
	case old.file != nil:
		*old.piece = piece{}
	}
	if d.CleanFile {
		file.pieces = nil
	}
	file.append(want)
	return file, nil
}

// differences gives the old and new value of each of keys that differs.
func differences(before, after *data.Map, keys ...string) *data.Map {
	changes := &data.Map{}
	for _, key := range keys {
		if !data.Equal(before.Value(key), after.Value(key)) {
			changes.Set(key, pkg.Change(before.Value(key), after.Value(key)))
		}
	}
	return changes
}

// Remove works out how to take the components that name has out of every source.
func (a *Apt) Remove(name string, _ []string) (Edit, error) {
	unwanted, err := a.parse(name)
	if err != nil {
		return Edit{}, err
	}
	tree, err := a.readSources("")
	if err != nil {
		return Edit{}, err
	}
	// rest returns what is left of a source, if anything.
	rest := func(s source) (_ source, touched, gone bool) {
		probe := unwanted
		if strings.HasPrefix(name, "ppa:") {
			probe.kind = s.kind
		}
		if arch := probe.option("arch"); !s.overlaps(probe) || arch != "" && arch != s.option("arch") {
			return s, false, false
		}
		s.components = slices.DeleteFunc(slices.Clone(s.components), func(c string) bool { return slices.Contains(probe.components, c) })
		return s, true, len(s.components) == 0 || len(probe.components) == 0
	}
	var edited []*sourceFile
	for _, e := range tree.entries() {
		left, touched, _ := rest(e.source)
		switch stays := slices.ContainsFunc(e.piece.sources, func(s source) bool { _, _, gone := rest(s); return !gone }); {
		case !touched:
			continue
		case !stays:
			*e.piece = piece{}
		case e.file.isDeb822():
			return Edit{}, fmt.Errorf("in %s, that source shares a deb822 stanza with others; change it with a file state", e.file.path)
		default:
			e.piece.text = left.String() + "\n"
		}
		edited = append(edited, e.file)
	}
	if len(edited) == 0 {
		return Edit{}, nil
	}
	return Edit{Refresh: new(pkg.Defaults()), Apply: func(ctx context.Context) (data.Value, error) {
		var report strings.Builder
		for _, f := range slices.Compact(edited) {
			if f.vacated() {
				fmt.Fprintf(&report, "File %s containing repo '%s' has been removed.", f.path, name)
			} else {
				fmt.Fprintf(&report, "Repo '%s' has been removed from %s.\n", name, f.path)
			}
		}
		return report.String(), tree.save(ctx)
	}}, nil
}
