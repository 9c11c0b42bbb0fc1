// Package debconf is Salt's debconf module, which answers Debian packages' questions in advance.
package debconf

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "debconf.get_selections", "Return every question with its type and answer, by package.", getSelections)
	fn.Add(r, "debconf.show", "Return the questions of one package, with their types and answers.", show)
	fn.Add(r, "debconf.set", "Answer a question.", set)
	fn.Add(r, "debconf.set_file", "Load a file of answers.", setFile)
	fn.Add(r, "debconf.set_template", "Render a file of answers, and load it.", setTemplate)
}

// An Answer is a line of debconf-set-selections(1).
type Answer struct{ Package, Question, Type, Value string }

// Check refuses an answer that would not stay one line with four fields. It never quotes the value.
func (a Answer) Check() error {
	for _, word := range []string{a.Package, a.Question, a.Type} {
		if word == "" || word[0] == '#' || strings.ContainsFunc(word, data.IsSpace) {
			return fmt.Errorf("%q: a package, a question and a type must each be one word", word)
		}
	}
	if !slices.Contains(strings.Fields("string boolean select multiselect note text password title error seen"), a.Type) {
		return fmt.Errorf("%s: debconf has no type %q", a.Question, a.Type)
	}
	if strings.ContainsAny(a.Value, "\r\n") || strings.HasSuffix(a.Value, `\`) {
		return fmt.Errorf("%s: the value must be one line, and not end with a backslash", a.Question)
	}
	return nil
}

// Set stores answers. They go through standard input, since some are passwords.
func Set(ctx context.Context, answers []Answer) error {
	var input strings.Builder
	for _, a := range answers {
		if err := a.Check(); err != nil {
			return err
		}
		fmt.Fprintln(&input, a.Package, a.Question, a.Type, a.Value)
	}
	_, err := hosttool.Command{Name: "debconf-set-selections", Stdin: []byte(input.String())}.Do(ctx)
	return err
}

// Parse reads a file for debconf-set-selections.
func Parse(text string) ([]Answer, error) {
	var answers []Answer
	pending := ""
	for i, line := range strings.Split(strings.ReplaceAll(text, "\r\n", "\n")+"\n", "\n") {
		if head, continued := strings.CutSuffix(strings.TrimLeft(line, " \t"), `\`); continued && !strings.HasPrefix(head, "#") {
			pending += strings.TrimRight(head, " \t") + " "
			continue
		}
		rest := pending + strings.TrimLeft(line, " \t")
		if pending = ""; strings.TrimSpace(rest) == "" || rest[0] == '#' {
			continue
		}
		var a Answer
		for _, field := range []*string{&a.Package, &a.Question, &a.Type} {
			rest = strings.TrimLeft(rest, " \t")
			end := strings.IndexAny(rest+" ", " \t")
			*field, rest = rest[:end], rest[end:]
		}
		if a.Value = strings.TrimSpace(rest); a.Check() != nil {
			return nil, fmt.Errorf("line %d: want a package, a question, a type and a value", i+1)
		}
		answers = append(answers, a)
	}
	return answers, nil
}

// A File is a file of answers, which may be a template.
type File struct {
	URL, Saltenv, Template string
	Defaults, Context      *data.Map
}

// Read fetches, renders and parses the file.
func (f File) Read(ctx context.Context, env fn.Env) ([]Answer, error) {
	content, err := cp.Download{URL: f.URL, Saltenv: f.Saltenv}.Read(ctx, env)
	text := string(content)
	if err == nil && f.Template != "" {
		variables := f.Defaults.Copy()
		variables.Update(f.Context)
		text, err = render.Text(ctx, f.Template, render.Request{Env: env, Files: env.Files(), Saltenv: f.Saltenv, Text: content, Context: variables})
	}
	if err != nil {
		return nil, err
	}
	return Parse(text)
}

func (f File) load(ctx context.Context, env fn.Env) (data.Value, error) {
	answers, err := f.Read(ctx, env)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return nil, err
	}
	return true, Set(ctx, answers)
}

type selectionsArgs struct {
	FetchEmpty bool `arg:"fetchempty" default:"true" doc:"include questions without an answer"`
}

func getSelections(_ context.Context, _ fn.Env, a selectionsArgs) (data.Value, error) {
	db, err := Open()
	if err != nil {
		return nil, err
	}
	return db.selections(a.FetchEmpty)
}

type showArgs struct {
	Name string `arg:"name,required" doc:"a package"`
}

func show(ctx context.Context, env fn.Env, a showArgs) (data.Value, error) {
	all, err := getSelections(ctx, env, selectionsArgs{FetchEmpty: true})
	if err != nil {
		return nil, err
	}
	return all.(*data.Map).Value(a.Name), nil
}

type setArgs struct {
	Package  string   `arg:"package,required" doc:"the package that asks"`
	Question string   `arg:"question,required" doc:"such as postfix/mailname"`
	Type     string   `arg:"type,required" doc:"such as string, boolean, select or password"`
	Value    string   `arg:"value,required" doc:"the answer"`
	Extra    []string `arg:"*extra" doc:"more words of the answer"`
}

func set(ctx context.Context, _ fn.Env, a setArgs) (data.Value, error) {
	value := strings.Join(append([]string{a.Value}, a.Extra...), " ")
	if a.Type == "boolean" { // The command line makes True of true, which no script would recognise.
		value = strings.ToLower(value)
	}
	return true, Set(ctx, []Answer{{a.Package, a.Question, a.Type, value}})
}

type fileArgs struct {
	Path    string `arg:"path,required" doc:"the file, as salt://, https:// or a path"`
	Saltenv string `arg:"saltenv" doc:"the environment of a salt:// file"`
}

func setFile(ctx context.Context, env fn.Env, a fileArgs) (data.Value, error) {
	return File{URL: a.Path, Saltenv: a.Saltenv}.load(ctx, env)
}

type templateArgs struct {
	Path     string    `arg:"path,required" doc:"the file, as salt://, https:// or a path"`
	Template string    `arg:"template,required" doc:"the engine, such as jinja"`
	Context  *data.Map `arg:"context" doc:"variables for the template"`
	Defaults *data.Map `arg:"defaults" doc:"variables that context overrides"`
	Saltenv  string    `arg:"saltenv" default:"base" doc:"the environment of a salt:// file"`
}

func setTemplate(ctx context.Context, env fn.Env, a templateArgs) (data.Value, error) {
	return File{URL: a.Path, Saltenv: a.Saltenv, Template: a.Template, Defaults: a.Defaults, Context: a.Context}.load(ctx, env)
}
