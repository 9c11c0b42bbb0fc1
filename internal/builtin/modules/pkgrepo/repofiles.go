package pkgrepo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// repoFiles is the Repos of dnf and of zypper, which both keep theirs in INI files.
type repoFiles struct {
	dirs   []string
	zypper bool
}

func (r *repoFiles) folders(given []string) []string {
	if dirs := data.SplitCommas(given...); len(dirs) > 0 {
		return dirs
	}
	return r.dirs
}

func (r *repoFiles) read(dirs []string) ([]*repoFile, error) {
	var all []*repoFile
	for _, dir := range r.folders(dirs) {
		paths, _ := filepath.Glob(filepath.Join(dir, "*.repo"))
		for _, path := range paths {
			text, err := readIfThere(path)
			if err != nil {
				return nil, err
			}
			all = append(all, parseRepoFile(path, text))
		}
	}
	return all, nil
}

// find returns nil for a repository that is not there.
func (r *repoFiles) find(id string, dirs []string) (*repoFile, *section, error) {
	all, err := r.read(dirs)
	for _, f := range all {
		for _, s := range f.sections[1:] {
			if s.id == id {
				return f, s, nil
			}
		}
	}
	return nil, nil, err
}

// describe gives dnf's values as text, and zypper's switches as booleans, as Salt does.
func (r *repoFiles) describe(s *section) *data.Map {
	settings := s.settings()
	if !r.zypper {
		return settings
	}
	settings.Delete("comments")
	for _, key := range settings.Keys() {
		switch value := settings.Value(key.(string)); value {
		case "0", "1":
			settings.Set(key, value == "1")
		case "NONE":
			settings.Set(key, nil)
		}
	}
	settings.Set("alias", s.id)
	return settings
}

func (r *repoFiles) List(dirs []string) (*data.Map, error) {
	all, err := r.read(dirs)
	result := &data.Map{}
	for _, f := range all {
		for _, s := range f.sections[1:] {
			settings := r.describe(s)
			if result.Set(s.id, settings); !r.zypper {
				settings.Set("file", f.path)
			}
		}
	}
	return result, err
}

func (r *repoFiles) Get(id string, dirs []string) (*data.Map, error) {
	_, s, err := r.find(id, dirs)
	if s == nil {
		return &data.Map{}, err
	}
	return r.describe(s), nil
}

// wanted returns the settings that a definition asks for, as the file has them.
func (r *repoFiles) wanted(d Definition) (*data.Map, error) {
	given := d.Others.Copy()
	given.Delete("strict_config")
	enabled, err := d.enabled()
	if err != nil {
		return nil, err
	}
	if d.HumanName != "" {
		given.Set("name", d.HumanName)
	}
	if enabled != nil {
		given.Set("enabled", *enabled)
	}
	if data.Truthy(given.Value("baseurl")) && data.Truthy(given.Value("mirrorlist")) {
		return nil, errors.New("Only one of 'mirrorlist' and 'baseurl' can be specified") //nolint:staticcheck // Salt's words.
	}
	renamed := map[string]string{}
	if r.zypper {
		given.Delete("gpgautoimport")
		renamed = map[string]string{"url": "baseurl", "mirrorlist": "baseurl", "cache": "keeppackages"}
		if d.Refresh != nil {
			given.Set("autorefresh", *d.Refresh)
		}
	}
	settings := &data.Map{}
	for name, value := range given.All() {
		key := strings.ToLower(data.Str(name))
		if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789_-.") != "" {
			return nil, fmt.Errorf("%q is not the name of a setting", key)
		}
		if renamed[key] != "" {
			key = renamed[key]
		}
		text := settingText(value)
		if r.zypper && strings.Contains(text, "\n") && key != "baseurl" && key != "gpgkey" {
			return nil, fmt.Errorf("%s must be one line", key)
		}
		settings.Set(key, text)
	}
	for key, rival := range map[string]string{"baseurl": "mirrorlist", "mirrorlist": "baseurl"} {
		if data.Truthy(settings.Value(key)) {
			settings.Set(rival, "")
		}
	}
	return settings, nil
}

// settingText puts each item of a list on a line.
func settingText(value data.Value) string {
	switch value {
	case nil:
		return ""
	case true:
		return "1"
	case false:
		return "0"
	}
	items, isList := data.Items(value)
	if !isList {
		items = []data.Value{value}
	}
	var lines []string
	for _, item := range items {
		for line := range strings.FieldsFuncSeq(data.Str(item), func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines, "\n")
}

// sameSetting takes the spellings of a switch for one.
func sameSetting(a, b string) bool {
	meaning := map[string]string{"1": "1", "true": "1", "yes": "1", "on": "1", "0": "0", "false": "0", "no": "0", "off": "0"}
	return a == b || meaning[strings.ToLower(a)] != "" && meaning[strings.ToLower(a)] == meaning[strings.ToLower(b)]
}

// create returns a file with an empty section for a new repository.
func (r *repoFiles) create(id string, dirs []string) (*repoFile, *section, error) {
	if id == "" || strings.ContainsAny(id, "/[]") || strings.ContainsFunc(id, data.IsControl) || !r.zypper && strings.Contains(id, " ") {
		return nil, nil, fmt.Errorf("%q is not the id of a repository", id)
	}
	folders := r.folders(dirs)
	dir := folders[max(0, slices.IndexFunc(folders, func(dir string) bool { _, err := os.Stat(dir); return err == nil }))]
	path := filepath.Join(dir, id+".repo")
	text, err := readIfThere(path) // It may hold other repositories.
	f := parseRepoFile(path, terminated(text)+"["+id+"]\n\n")
	f.before = text
	return f, f.sections[len(f.sections)-1], err
}

func (r *repoFiles) Configure(id string, d Definition) (Edit, error) {
	wanted, err := r.wanted(d)
	if err != nil {
		return Edit{}, err
	}
	f, s, err := r.find(id, d.BaseDir)
	isNew := s == nil
	if err == nil && isNew {
		f, s, err = r.create(id, d.BaseDir)
	}
	if err != nil {
		return Edit{}, err
	}
	current, before := s.settings(), r.describe(s)
	var keys []string
	for key, value := range wanted.All() {
		old, _ := current.Value(key.(string)).(string)
		if key == "enabled" && old == "" && !isNew {
			old = "1"
		}
		if !sameSetting(old, value.(string)) {
			s.set(key.(string), value.(string))
			keys = append(keys, key.(string))
		}
	}
	if d.Comments != nil && !r.zypper {
		var comments []string
		for line := range strings.Lines(settingText(data.ListOf(d.Comments...))) {
			comments = append(comments, strings.TrimSpace(strings.TrimLeft(line, "#")))
		}
		s.setComments(comments)
		keys = append(keys, "comments")
	}
	after := r.describe(s)
	edit := Edit{Changes: differences(before, after, keys...)}
	if edit.Changes.Len() == 0 && !isNew {
		return Edit{}, nil
	} else if isNew {
		edit.Changes = nil
	}
	if !after.Has("baseurl") && !after.Has("mirrorlist") && !after.Has("metalink") {
		return Edit{}, errors.New("a repository needs baseurl, mirrorlist or metalink")
	}
	if r.zypper && data.Truthy(d.Others.Value("gpgautoimport")) {
		edit.Refresh = new(pkg.Defaults())
		edit.Refresh.GPGAutoImport, edit.Refresh.FromRepo = true, []string{id}
	}
	edit.Apply = func(ctx context.Context) (data.Value, error) {
		err := rewrite(ctx, f.path, f.before, f.text())
		if r.zypper {
			return after, err
		}
		return data.MapOf(f.path, data.MapOf(id, after)), err
	}
	return edit, nil
}

func (r *repoFiles) Remove(id string, dirs []string) (Edit, error) {
	f, s, err := r.find(id, dirs)
	if s == nil {
		return Edit{}, err
	}
	f.sections = slices.DeleteFunc(f.sections, func(other *section) bool { return other.id == id })
	return Edit{Apply: func(ctx context.Context) (_ data.Value, err error) {
		message := fmt.Sprintf("Repo %s has been removed from %s", id, f.path)
		if len(f.sections) == 1 {
			message, err = fmt.Sprintf("File %s containing repo %s has been removed", f.path, id), discard(ctx, f.path, f.before)
		} else {
			err = rewrite(ctx, f.path, f.before, f.text())
		}
		if r.zypper {
			return data.MapOf(id, true, "message", message), err
		}
		return message, err
	}}, nil
}
