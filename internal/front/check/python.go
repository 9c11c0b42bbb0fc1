package check

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/extension"
	"github.com/brine-fleet/brine/internal/engine/process"
)

// Python is read by patterns, so that no interpreter need see the tree's code.
var (
	pythonText = lazyPattern(`(?s)"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*`)
	pythonDef  = lazyPattern(`(?m)^(?:\s*def +(\w+)|(\w+) *=)`)
	aliasTable = lazyPattern(`(?s)__func_alias__\s*=\s*\{.*?\}`)
	importLine = lazyPattern(`(?m)^([ \t]*)(?:from +([\w.]+) +)?import +(\([^)]*\)|(?:.*\\\n)*[^\n;]*)`)
	saltMember = lazyPattern(`(?:^|[^\w.'"])(salt(?:\.\w+)+)`)
	dunderItem = lazyPattern(`__(salt|states|utils|runner|proxy|ret|serializers)__\[\s*['"]([\w.]+)['"]\s*\]`)
	identifier = lazyPattern(`\w+`)
)

// pythonFunctions returns the names that a module may export.
func pythonFunctions(text []byte) map[string]bool {
	names := map[string]bool{}
	for _, match := range pythonDef().FindAllSubmatch(text, -1) {
		names[string(match[1])+string(match[2])] = true
	}
	for _, alias := range identifier().FindAll(aliasTable().Find(text), -1) {
		names[string(alias)] = true
	}
	return names
}

// pythonCode blanks comments, and all strings but those that could name a function. Lines stay.
func pythonCode(source string) string {
	return pythonText().ReplaceAllStringFunc(source, func(text string) string {
		if text[0] != '#' && functionPattern().MatchString(text[1:len(text)-1]) {
			return text
		}
		return `""` + strings.Repeat("\n", strings.Count(text, "\n"))
	})
}

// A foreignImport is one of a module that is neither Salt's nor the tree's.
type foreignImport struct {
	unit *unit
	at   place
}

func (c *checker) readPython(u *unit, source string, imports map[string][]foreignImport) {
	code := pythonCode(source)
	placeOf := func(offset int) place { return place{line: 1 + strings.Count(code[:offset], "\n")} }
	reported := map[string]bool{}
	needs := func(name string, at place) {
		if f := c.saltImport(name); f != nil && !reported[f.Name] {
			reported[f.Name] = true
			if at.conditional {
				f.Severity = Warning
			}
			u.add(f, at)
		}
	}
	for _, m := range importLine().FindAllStringSubmatchIndex(code, -1) {
		at := placeOf(m[0])
		at.conditional = m[3] > m[2] && isTried(code[:m[0]], m[3]-m[2])
		for item := range strings.SplitSeq(strings.Trim(code[m[6]:m[7]], `()"`+" "), ",") {
			words := strings.Fields(strings.NewReplacer(`\`, " ", `"`, " ").Replace(item))
			if len(words) == 0 {
				continue
			}
			name := words[0]
			if m[4] >= 0 {
				name = strings.TrimSuffix(code[m[4]:m[5]]+"."+name, ".*")
			}
			if module, _, _ := strings.Cut(name, "."); module == "salt" {
				needs(name, at)
			} else if module != "" && !c.useSibling(u, module) {
				imports[module] = append(imports[module], foreignImport{u, at})
			}
		}
	}
	for _, m := range saltMember().FindAllStringSubmatchIndex(code, -1) {
		needs(code[m[2]:m[3]], placeOf(m[2]))
	}
	for _, m := range dunderItem().FindAllStringSubmatchIndex(code, -1) {
		c.readDunder(u, code[m[2]:m[3]], code[m[4]:m[5]], placeOf(m[0]))
	}
}

func (c *catalog) saltImport(name string) *Finding {
	return c.remembered(verdictKey{"import", name, ""}, func() *Finding {
		if lacking := extension.SaltLacks(name); lacking != "" {
			return lacks("import", lacking, "Brine's salt package has no %s", lacking)
		}
		return nil
	})
}

// isTried reports whether a line of some indent that follows code is directly inside a try, or its except.
func isTried(code string, indent int) bool {
	for _, line := range slices.Backward(strings.Split(code, "\n")) {
		if text := strings.TrimLeft(line, " \t"); strings.Trim(text, `" `) != "" && len(line)-len(text) < indent {
			return strings.HasPrefix(text, "try") || strings.HasPrefix(text, "except")
		}
	}
	return false
}

// useSibling reports whether the tree has a module, and notes that u needs it.
func (c *checker) useSibling(u *unit, module string) (found bool) {
	for _, kind := range extension.Kinds() {
		for _, other := range c.custom[customKey{kind, module}] {
			if other != u && (kind == "utils" || path.Dir(other.path) == path.Dir(u.path) || strings.HasPrefix(other.path, path.Join(path.Dir(u.path), module)+"/")) {
				u.use(other)
				found = true
			}
		}
	}
	return found
}

func (c *checker) readDunder(u *unit, table, name string, at place) {
	kind := map[string]string{"salt": executionKind, "states": stateKind}[table]
	if kind == executionKind && slices.Contains(c.custom[customKey{"runners", strings.TrimSuffix(path.Base(u.path), ".py")}], u) {
		kind = runnerKind
	}
	switch module, _, _ := strings.Cut(name, "."); {
	case kind != "":
		u.use(c.owner(kind, name))
		u.add(c.function(kind, name), at)
	case table != "utils":
		u.add(lacks("import", "__"+table+"__", "Brine gives extensions no __%s__", table), at)
	case len(c.custom[customKey{"utils", module}]) > 0:
		c.useSibling(u, module)
	case c.saltImport("salt.utils."+name) != nil:
		u.add(lacks("import", name, "Brine's __utils__ has no %s", name), at)
	}
}

// locate prints, for each name, whether it is in the standard library, elsewhere, or missing. It imports none.
const locate = `
import importlib.util, sys, sysconfig
for name in sys.argv[1:]:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        spec = None
    origin = spec and (spec.origin or "")
    standard = spec and (origin in ("built-in", "frozen") or origin.startswith(sysconfig.get_path("stdlib")) and "-packages" not in origin)
    print("standard" if standard else "installed" if spec else "missing")
`

// checkImports asks this host's Python after the other imports. Salt's own Python came with many libraries.
func (c *checker) checkImports(ctx context.Context, imports map[string][]foreignImport) {
	names := slices.Sorted(maps.Keys(imports))
	if len(names) == 0 {
		return
	}
	python := imports[names[0]][0].unit.tree.cfg.ExtensionPython
	result, err := process.Run(ctx, process.Command{Args: append([]string{python, "-I", "-B", "-c", locate}, names...), Timeout: time.Minute})
	answers := strings.Fields(string(result.Stdout))
	if err != nil || len(answers) != len(names) {
		c.found.add(lacks("import", python, "%s did not run here, so only the imports of salt were checked; Python extensions need it", python).as(Unchecked),
			imports[names[0]][0].unit.tree.scope, "", 0)
		return
	}
	for i, name := range names {
		for _, use := range imports[name] {
			f := lacks("import", name, "%s is not in Python's standard library, and extensions run in the host's %s, not in Salt's", name, python)
			switch {
			case answers[i] == "standard":
				continue
			case answers[i] == "installed":
				f.Severity, f.Message = Note, f.Message+"; this host has it"
			case use.at.conditional:
				f.Severity, f.Message = Note, f.Message+"; the file can do without it"
			default:
				f.Severity, f.Message = Warning, f.Message+"; this host lacks it"
			}
			use.unit.add(f, use.at)
		}
	}
}
