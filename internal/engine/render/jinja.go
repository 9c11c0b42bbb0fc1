package render

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/render/cache"
	"github.com/brine-fleet/brine/internal/engine/render/filters"
	"github.com/brine-fleet/brine/internal/lang/charset"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

var (
	strictEnvironment  = sync.OnceValue(filters.Environment)
	lenientEnvironment = sync.OnceValue(func() *jinja.Environment {
		env := filters.Environment()
		env.Lenient = true
		return env
	})
)

func (j *job) jinja(ctx context.Context, text string) (string, error) {
	syntax, err := j.syntax()
	if err != nil {
		return "", &Error{Path: j.Path, Problem: err.Error()}
	}
	if isLiteral(text, syntax) {
		return text, nil
	}
	template, err := parse(templateKey{file: cmp.Or(j.Path, "<string>"), source: text, syntax: syntax}, j.SLS == "")
	if err != nil {
		return "", err
	}
	env := strictEnvironment()
	if data.Truthy(j.opts.Value("allow_undefined")) {
		env = lenientEnvironment()
	}
	var sealer jinja.Sealer
	if j.Seals != nil {
		sealer, env = j.Seals, sealedEnvironment(env)
	}
	globals := j.variables()
	imports := importer{ctx: ctx, job: j, syntax: syntax, topDir: path.Dir(j.Path)}
	if dir, ok := globals["tpldir"].(string); ok {
		imports.topDir = dir
	}
	output, err := env.Render(ctx, template, jinja.Run{Globals: globals, Load: imports.load, FileVars: imports.variables, Host: j, Sealer: sealer})
	if err != nil {
		return "", err
	}
	// Jinja drops the final newline of every file. Salt puts back that of the outermost.
	if strings.HasSuffix(text, "\n") {
		output += "\n"
	}
	return output, nil
}

// isLiteral reports whether text would render as itself.
func isLiteral(text string, syntax jinja.Syntax) bool {
	syntax.TrimBlocks, syntax.LstripBlocks = false, false
	return syntax == jinja.Syntax{} && !strings.Contains(text, "\r") &&
		!strings.Contains(text, "{{") && !strings.Contains(text, "{%") && !strings.Contains(text, "{#")
}

// syntax reads jinja_sls_env for an SLS file, and jinja_env for any other.
func (j *job) syntax() (syntax jinja.Syntax, err error) {
	option := "jinja_env"
	if j.SLS != "" {
		option = "jinja_sls_env"
	}
	if settings, _ := j.opts.Value(option).(*data.Map); settings.Len() > 0 {
		if syntax, err = readSyntax(settings); err != nil {
			return syntax, fmt.Errorf("%s: %w", option, err)
		}
	}
	syntax.TrimBlocks = syntax.TrimBlocks || data.Truthy(j.opts.Value("jinja_trim_blocks"))
	syntax.LstripBlocks = syntax.LstripBlocks || data.Truthy(j.opts.Value("jinja_lstrip_blocks"))
	return syntax, nil
}

func readSyntax(settings *data.Map) (s jinja.Syntax, err error) {
	fields := map[string]any{
		"block_start_string": &s.BlockStart, "block_end_string": &s.BlockEnd,
		"variable_start_string": &s.VariableStart, "variable_end_string": &s.VariableEnd,
		"comment_start_string": &s.CommentStart, "comment_end_string": &s.CommentEnd,
		"line_statement_prefix": &s.LineStatementPrefix, "line_comment_prefix": &s.LineCommentPrefix,
		"trim_blocks": &s.TrimBlocks, "lstrip_blocks": &s.LstripBlocks,
		"newline_sequence": &s.NewlineSequence, "keep_trailing_newline": &s.KeepTrailingNewline,
	}
	for name, value := range settings.All() {
		if field, known := fields[strings.ToLower(data.Str(name))]; known { // Salt too passes over the others.
			if err := data.Assign(reflect.ValueOf(field).Elem(), value); err != nil {
				return s, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return s, nil
}

type templateKey struct {
	file, source string
	syntax       jinja.Syntax
	origin       origin // since a file that is imported under two names runs twice, and is told each
}

var (
	templates     cache.Cache[templateKey, *jinja.Template]
	seenTemplates cache.Sieve
)

// parse keeps a template that is likelyOnce, as a managed file's is, only when it comes again:
// compiled, it is some twenty times its source.
func parse(key templateKey, likelyOnce bool) (*jinja.Template, error) {
	if template, ok := templates.Get(key); ok {
		return template, nil
	}
	template, err := jinja.Parse(key.file, key.source, key.syntax)
	if err == nil && (!likelyOnce || seenTemplates.Again(key.source)) {
		templates.Put(key, template, len(key.source))
	}
	return template, err
}

// An importer finds the files that one render imports, includes and extends.
type importer struct {
	ctx    context.Context
	job    *job
	syntax jinja.Syntax
	topDir string

	loaded []imported // so that a file is read once, even if it changes meanwhile
}

type imported struct {
	origin
	template *jinja.Template
}

func (im *importer) originOf(t *jinja.Template) (origin, bool) {
	for _, known := range im.loaded {
		if known.template == t {
			return known.origin, true
		}
	}
	return origin{}, false
}

// An origin is how a file was asked for, which is what Salt tells it about itself.
type origin struct {
	name string // as it was written
	dir  string // its own folder; or, if name is relative, that of the file that asked
}

func (im *importer) load(name string, from *jinja.Template) (*jinja.Template, error) {
	file, dir := path.Clean(name), path.Dir(name)
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		dir = im.topDir
		if asker, ok := im.originOf(from); ok {
			dir = asker.dir
		}
		file = path.Join(dir, name)
	}
	o := origin{name, dir}
	for _, known := range im.loaded {
		if known.origin == o {
			return known.template, nil
		}
	}
	if !fs.ValidPath(file) || im.job.Files == nil {
		return nil, fs.ErrNotExist
	}
	source, err := im.job.Files.ReadFile(im.ctx, im.job.Saltenv, file)
	if err != nil {
		return nil, err
	}
	template, err := parse(templateKey{file, string(charset.Clean(source)), im.syntax, o}, false)
	if err != nil {
		return nil, err
	}
	im.loaded = append(im.loaded, imported{o, template})
	return template, nil
}

func (im *importer) variables(t *jinja.Template) map[string]jinja.Value {
	o, _ := im.originOf(t)
	return map[string]jinja.Value{"tplfile": o.name, "tpldir": o.dir, "tpldot": joinFolders(o.dir, ".")}
}
