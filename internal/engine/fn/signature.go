package fn

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// A Param is one argument of a function.
type Param struct {
	Name        string
	Alias       string // another name for it; empty if none
	Doc         string
	Default     data.Value
	Required    bool
	KeywordOnly bool

	field []int
}

// Is reports whether name is the argument's name, or its alias.
func (p Param) Is(name string) bool { return p.Name == name || (p.Alias != "" && p.Alias == name) }

type signature struct {
	of            reflect.Type // the argument struct; nil for a Definition
	params        []Param
	rest, keyword *Param // *args and **kwargs; nil if the function takes none
}

// A Definition describes a function that has no argument struct, and binds its own arguments.
type Definition struct {
	Name, Doc     string
	Params        []Param
	Rest, Keyword string // the names of its *args and **kwargs; empty if it has none
	Origin        any    // not nil
	Run           func(context.Context, Env, Args) (data.Value, error)
}

// Define returns a function for an Overlay.
func Define(d Definition) *Function {
	s := &signature{params: d.Params}
	if d.Rest != "" {
		s.rest = &Param{Name: d.Rest}
	}
	if d.Keyword != "" {
		s.keyword = &Param{Name: d.Keyword}
	}
	return &Function{Name: d.Name, Summary: d.Doc, Origin: d.Origin, signature: func() *signature { return s }, run: d.Run}
}

func signatureOf(t reflect.Type) *signature {
	s := &signature{of: t}
	for _, field := range reflect.VisibleFields(t) {
		tag, ok := field.Tag.Lookup("arg")
		if !ok {
			continue
		}
		name, option, _ := strings.Cut(tag, ",")
		p := Param{
			Name:        strings.TrimLeft(name, "*"),
			Doc:         field.Tag.Get("doc"),
			Required:    option == "required",
			KeywordOnly: option == "keyword" || s.rest != nil,
			Alias:       field.Tag.Get("alias"),
			field:       field.Index,
		}
		if text, ok := field.Tag.Lookup("default"); ok {
			p.Default = defaultValue(text, field.Type)
		} else if field.Type.Kind() == reflect.Bool {
			p.Default = false
		}
		switch {
		case strings.HasPrefix(name, "**"):
			s.keyword = &p
		case strings.HasPrefix(name, "*"):
			s.rest = &p
		default:
			s.params = append(s.params, p)
		}
	}
	return s
}

// defaultValue reads a default tag. A string field takes it as it stands, so ":" needs no quotes.
func defaultValue(text string, t reflect.Type) data.Value {
	if t.Kind() == reflect.String {
		return text
	}
	v, err := yaml.Load([]byte(text))
	if err != nil {
		panic(fmt.Sprintf("fn: default %q: %v", text, err))
	}
	return v
}

// Params returns the function's named arguments, in order.
func (f *Function) Params() []Param { return f.signature().params }

// Takes reports whether the function has an argument by that name or alias.
func (f *Function) Takes(name string) bool { return f.signature().find(name) >= 0 }

// Check reports why a built-in function would refuse args, without running it.
func (f *Function) Check(args Args) error {
	s := f.signature()
	return s.bind(reflect.New(s.of).Elem(), args)
}

// Run binds args and calls the function. Unlike Registry.Call, it does not contain a panic.
func (f *Function) Run(ctx context.Context, env Env, args Args) (data.Value, error) {
	return f.run(ctx, env, args)
}

// Variadic returns the function's *args and **kwargs; the zero Param for one that it lacks.
func (f *Function) Variadic() (rest, keyword Param) {
	s := f.signature()
	if s.rest != nil {
		rest = *s.rest
	}
	if s.keyword != nil {
		keyword = *s.keyword
	}
	return rest, keyword
}

// Doc returns the function's summary, and a line for each argument.
func (f *Function) Doc() string {
	if f.Origin != nil {
		return f.Summary // Its author's whole text.
	}
	s := f.signature()
	var lines []string
	describe := func(label, doc string) { lines = append(lines, "    "+label+": "+doc) }
	for _, p := range s.params {
		if p.Required {
			describe(p.Name+" (required)", p.Doc)
		} else {
			describe(p.Name+"="+data.Repr(p.Default), p.Doc)
		}
	}
	if s.rest != nil {
		describe("*"+s.rest.Name, s.rest.Doc)
	}
	if s.keyword != nil {
		describe("**"+s.keyword.Name, s.keyword.Doc)
	}
	if len(lines) == 0 {
		return f.Summary
	}
	return f.Summary + "\n\n" + strings.Join(lines, "\n")
}
