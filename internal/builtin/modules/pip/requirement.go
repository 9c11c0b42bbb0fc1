package pip

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// A Requirement is one thing to install, such as django>=4,<5.
type Requirement struct {
	Text    string
	Name    string // empty for a URL or path that does not tell
	clauses []clause
	plain   bool // a name and versions alone, without extras, a marker or a URL
}

var patterns = sync.OnceValue(func() (p struct{ named, clause, egg, separators, include, comment *regexp.Regexp }) {
	p.named = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9._-]*)\s*(\[[^\]]*\])?\s*(?:(@.+)|\(?([<>=!~][^;()]*)?\)?\s*(;.*)?)$`)
	p.clause = regexp.MustCompile(`^\s*(===|[=!~<>]=|[<>])\s*([\w.*+!-]+)\s*$`)
	p.egg = regexp.MustCompile(`[#&]egg=([A-Za-z0-9._-]+)`)
	p.separators = regexp.MustCompile(`[-_.]+`)
	p.include = regexp.MustCompile(`^(?:-r|-c|--requirement|--constraint)[\s=]*(\S.*)$`)
	p.comment = regexp.MustCompile(`(^|\s)#.*`)
	return p
})

// Canonical returns the spelling by which pip compares the names of packages.
func Canonical(name string) string {
	return patterns().separators.ReplaceAllString(strings.ToLower(name), "-")
}

// ParseRequirement reads what pip install takes as one argument.
func ParseRequirement(text string) (Requirement, error) {
	text = strings.TrimSpace(text)
	r := Requirement{Text: text}
	m := patterns().named.FindStringSubmatch(text)
	wheel := strings.Split(path.Base(text), "-")
	isArchive := slices.ContainsFunc([]string{".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2"}, func(end string) bool { return strings.HasSuffix(text, end) })
	switch egg := patterns().egg.FindStringSubmatch(text); {
	case text == "" || text[0] == '-' || strings.ContainsAny(text, "\r\n"):
	case m != nil && (m[3] != "" || !isArchive):
		r.Name, r.plain = m[1], m[2]+m[3]+m[5] == ""
		return r, r.parseClauses(m[4])
	case egg != nil:
		r.Name = egg[1]
		return r, nil
	case strings.HasSuffix(text, ".whl") && len(wheel) >= 5:
		r.Name, r.clauses = wheel[0], []clause{{"==", wheel[1]}}
		return r, nil
	case isArchive || text[0] == '.' || strings.Contains(text, "/"):
		return r, nil
	}
	return r, fmt.Errorf("%q is not a package, a URL or a path", usertool.Redact(text))
}

func (r *Requirement) parseClauses(specifier string) error {
	for _, part := range usertool.Split(specifier) {
		m := patterns().clause.FindStringSubmatch(part)
		if m == nil {
			return fmt.Errorf("invalid version specification in package %s: want an operator such as == or >=, and a version", r.Text)
		}
		r.clauses = append(r.clauses, clause{m[1], m[2]})
	}
	return nil
}

func (r Requirement) allows(version string) bool {
	return !slices.ContainsFunc(r.clauses, func(c clause) bool { return !c.allows(version) })
}

// MetBy reports whether a suitable version is installed.
func (r Requirement) MetBy(installed Packages) bool {
	version, found := installed[Canonical(r.Name)]
	return found && r.allows(version)
}

// requirementFiles are requirements files, with those that they include.
type requirementFiles struct {
	given   []string          // paths or URLs, in order
	content map[string][]byte // by path or salt:// URL; pip fetches other URLs itself
	foreign bool              // someone other than root could have written one of the local files
}

func (p Pip) readRequirements(ctx context.Context, env fn.Env, names []string, saltenv string) (requirementFiles, error) {
	files := requirementFiles{content: map[string][]byte{}}
	for _, name := range names {
		name, query, hasQuery := strings.Cut(name, "?saltenv=")
		if !hasQuery {
			query = saltenv
		}
		if !strings.Contains(name, "://") && !filepath.IsAbs(name) {
			name = filepath.Join(p.dir(), name)
		}
		files.given = append(files.given, name)
		if err := files.read(ctx, env, name, query); err != nil {
			return files, err
		}
	}
	return files, nil
}

func (f *requirementFiles) read(ctx context.Context, env fn.Env, name, saltenv string) (err error) {
	relative, served := strings.CutPrefix(name, "salt://")
	if _, seen := f.content[name]; seen || strings.Contains(relative, "://") {
		return nil
	}
	if served {
		f.content[name], err = cp.Download{URL: name, Saltenv: saltenv}.Read(ctx, env)
	} else {
		f.content[name], err = f.readLocal(name)
	}
	if err != nil {
		return fmt.Errorf("pip requirements file '%s': %w", name, err)
	}
	for _, line := range requirementLines(f.content[name]) {
		if m := patterns().include.FindStringSubmatch(line); m != nil && !path.IsAbs(m[1]) && !strings.Contains(m[1], "://") {
			included := strings.TrimSuffix(name, relative) + path.Join(path.Dir(relative), m[1])
			if err := f.read(ctx, env, included, saltenv); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *requirementFiles) readLocal(name string) ([]byte, error) {
	file, err := textfile.Read(name)
	if err != nil {
		return nil, err
	} else if !file.Exists() {
		return nil, fs.ErrNotExist
	}
	f.foreign = f.foreign || !hostos.IsOurs(int(file.Stat.UID)) || file.Stat.Mode&0o022 != 0
	return []byte(file.Text), nil
}

// copies returns the files that pip cannot read where they are. Root's may be closed to another
// user. But whoever can write one can have it include any other, so then the user gets no local file.
func (f *requirementFiles) copies(forUser bool) map[string][]byte {
	copies := map[string][]byte{}
	for name, content := range f.content {
		if strings.HasPrefix(name, "salt://") || forUser && !f.foreign {
			copies[name] = content
		}
	}
	return copies
}

func requirementLines(content []byte) (lines []string) {
	for line := range strings.Lines(string(content)) {
		if line = strings.TrimSpace(patterns().comment.ReplaceAllString(line, "")); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// metBy says yes only if every line is one that can be judged without pip.
func (f *requirementFiles) metBy(installed Packages) bool {
	for _, name := range f.given {
		if _, read := f.content[name]; !read {
			return false
		}
	}
	for _, content := range f.content {
		for _, line := range requirementLines(content) {
			m := patterns().include.FindStringSubmatch(line)
			if m != nil && !path.IsAbs(m[1]) && !strings.Contains(m[1], "://") {
				continue // It has been read.
			}
			if !plainlyMet(line, installed) {
				return false
			}
		}
	}
	return true
}

func plainlyMet(text string, installed Packages) bool {
	r, err := ParseRequirement(text)
	return err == nil && r.plain && r.MetBy(installed)
}
