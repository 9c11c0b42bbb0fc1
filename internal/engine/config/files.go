package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// maxFiles ends includes that double at each level.
const maxFiles = 10_000

// A loader holds the state of one load.
type loader struct {
	dir, role string

	opts     *data.Map
	sources  sources
	declared []string // the keys that decode has seen
	foreign  []owned  // files whose owner only the user key can excuse
	warnings []string
	repairs  *data.Map // what a review puts in the place of bad values
	stamp    Stamp
}

func newLoader(dir, role string) *loader { return &loader{dir: absolute(dir), role: role} }

func (l *loader) mainFile() string { return filepath.Join(l.dir, l.role) }

func (l *loader) fail(file string, line int, problem string) error {
	return &Error{File: file, Line: line, Problem: problem, Stamp: l.stamp}
}

func (l *loader) badKey(key, problem string) error {
	file, line := l.sources.find(l.opts, []string{key})
	return &Error{File: file, Line: line, Key: key, Problem: key + ": " + problem, Stamp: l.stamp}
}

func (l *loader) warn(file string, line int, problem string) {
	l.warnings = append(l.warnings, position(file, line)+": "+problem)
}

// A source is one file as it was written.
type source struct {
	path   string
	values *data.Map
	lines  yaml.Lines
}

// sources are in order of rising precedence.
type sources []source

// find returns the place that gave opts its value under keys, or nothing for a default.
func (all sources) find(opts *data.Map, keys []string) (file string, line int) {
	if !holds(opts, keys) {
		return "", 0
	}
	for _, s := range slices.Backward(all) {
		if !holds(s.values, keys) {
			continue
		}
		// A key inside a list has no line of its own: name the nearest key above it.
		for n := len(keys); n > 0 && line == 0; n-- {
			line = s.lines.Of(keys[:n]...)
		}
		return s.path, line
	}
	return "", 0
}

func holds(v data.Value, keys []string) bool {
	for _, key := range keys {
		var found bool
		if v, found = data.Step(v, key); !found {
			return false
		}
	}
	return true
}

// readTree sets opts from the main file, then default_include, then include.
// A key from a later of these three replaces an earlier one whole.
func (l *loader) readTree() error {
	main, err := l.readSource(l.mainFile())
	if err != nil {
		return err
	}
	l.opts = main.values.Clone()
	if !main.values.Has("default_include") {
		l.opts.Set("default_include", l.role+".d/*.conf")
	}
	patterns := l.opts.Copy()
	for _, key := range []string{"default_include", "include"} {
		included, err := l.include(main, key, patterns.Value(key), nil)
		if err != nil {
			return err
		}
		l.opts.Update(included)
	}
	return nil
}

// include returns the files that one key of from names, merged with each other: maps key by
// key, and lists by their union. Chain lists the files that led to from.
func (l *loader) include(from source, key string, value data.Value, chain []string) (*data.Map, error) {
	paths, err := l.includedPaths(from, key, value)
	if err != nil {
		return nil, err
	}
	chain = append(slices.Clip(chain), realPath(from.path))
	merged := &data.Map{}
	for _, path := range paths {
		if slices.Contains(chain, realPath(path)) {
			return nil, l.fail(from.path, from.lines.Of(key), fmt.Sprintf("%s: %s would include itself", key, path))
		}
		if len(l.sources) >= maxFiles {
			return nil, l.fail(from.path, from.lines.Of(key), fmt.Sprintf("%s: the configuration has more than %d files", key, maxFiles))
		}
		s, err := l.readSource(path)
		if err != nil {
			return nil, err
		}
		nested, err := l.include(s, "include", s.values.Value("include"), chain)
		if err != nil {
			return nil, err
		}
		values := s.values.Copy()
		values.Update(nested)
		// A scheduled job is replaced whole, never blended with an earlier one of its name.
		if schedule, ok := merged.Value("schedule").(*data.Map); ok {
			jobs, _ := s.values.Value("schedule").(*data.Map)
			schedule.Update(jobs.Clone())
		}
		data.MergeInto(merged, values, true)
	}
	return merged, nil
}

func (l *loader) includedPaths(from source, key string, value data.Value) ([]string, error) {
	if !data.Truthy(value) {
		return nil, nil
	}
	var patterns, paths []string
	if err := assignTo(&patterns, value); err != nil {
		return nil, l.fail(from.path, from.lines.Of(key), key+": "+err.Error())
	}
	for _, pattern := range patterns {
		base, rest := filepath.Dir(from.path), pattern
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(pattern, "~/") {
			base, rest = home, pattern[2:]
		} else if filepath.IsAbs(pattern) {
			volume := filepath.VolumeName(pattern)
			base, rest = volume+string(filepath.Separator), pattern[len(volume):]
		}
		matches, err := l.expand(base, strings.Split(filepath.ToSlash(rest), "/"))
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 && key == "include" {
			l.warn(from.path, from.lines.Of(key), fmt.Sprintf("include %q matches no files", pattern))
		}
		slices.Sort(matches)
		paths = append(paths, matches...)
	}
	return paths, nil
}

// expand returns the files below base that match the parts of a glob. Unlike filepath.Glob it
// skips hidden files, as Salt does, and stamps each directory that could gain a match.
func (l *loader) expand(base string, parts []string) ([]string, error) {
	for len(parts) > 0 && !strings.ContainsAny(parts[0], "*?[") {
		base, parts = filepath.Join(base, parts[0]), parts[1:]
	}
	l.stamp.add(base)
	if len(parts) == 0 {
		if info, err := os.Stat(base); isMissing(err) || (err == nil && info.IsDir()) {
			return nil, nil
		}
		return []string{base}, nil
	}
	entries, err := os.ReadDir(base)
	if isMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, l.fail(base, 0, cause(err).Error())
	}
	if err := l.vet(base); err != nil {
		return nil, err
	}
	var matches []string
	for _, entry := range entries {
		if hidden := entry.Name()[0] == '.' && parts[0][0] != '.'; hidden || !glob.Match(parts[0], entry.Name()) {
			continue
		}
		below, err := l.expand(filepath.Join(base, entry.Name()), parts[1:])
		if err != nil {
			return nil, err
		}
		matches = append(matches, below...)
	}
	return matches, nil
}

// readSource reads one YAML file. A missing or empty one has no values.
func (l *loader) readSource(path string) (source, error) {
	content, err := l.readFile(path)
	if err != nil {
		return source{}, err
	}
	v, lines, err := yaml.LoadWithLines(content)
	if bad, ok := errors.AsType[*yaml.Error](err); ok {
		return source{}, l.fail(path, bad.Line, bad.Problem)
	} else if err != nil {
		return source{}, l.fail(path, 0, err.Error())
	}
	values, ok := v.(*data.Map)
	if !ok && data.Truthy(v) {
		problem := fmt.Sprintf(`got %s, want lines of "key: value", with a space after the colon`, data.TypeName(v))
		return source{}, l.fail(path, 1+slices.IndexFunc(strings.Split(string(content), "\n"), isContent), problem)
	}
	data.Unordered(values) // Outputters sort configuration and grains, as Salt's do.
	s := source{path: path, values: values.Copy(), lines: lines}
	l.sources = append(l.sources, s)
	return s, nil
}

// isContent is false for a line that is blank, a comment, or the start of a document.
func isContent(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && line != "---" && line[0] != '#'
}

// readFile stamps, vets and reads a file. A missing one is empty.
func (l *loader) readFile(path string) ([]byte, error) {
	l.stamp.add(path)
	if err := l.vetFile(path); err != nil {
		return nil, err
	}
	content, err := ReadText(path)
	if err != nil && !isMissing(err) {
		return nil, l.fail(path, 0, cause(err).Error())
	}
	return content, nil
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// cause drops the path from an error, for messages that name the file already.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// realPath follows symbolic links, if path leads anywhere.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
