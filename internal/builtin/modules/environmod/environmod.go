// Package environmod is the environ module: the environment variables of the minion's process.
//
// Salt forks for each job, so there a change usually ends with the job. Brine's jobs share one
// process, so a change lasts until the minion restarts, as with Salt's update_minion.
package environmod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the environ functions.
func Register(r *fn.Registry) {
	fn.Add(r, "environ.get", "Return one environment variable.", get)
	fn.Add(r, "environ.has_value", "Report whether an environment variable is set, or has a given value.", hasValue)
	fn.Add(r, "environ.item", "Return some environment variables, by name.", item)
	fn.Add(r, "environ.items", "Return all environment variables.", items)
	fn.Add(r, "environ.setval", "Set an environment variable until the minion restarts.", setval)
	fn.Add(r, "environ.setenv", "Set several environment variables until the minion restarts.", setenv)
}

func lookup(key string, fallback data.Value) data.Value {
	if value, found := os.LookupEnv(key); found {
		return value
	}
	return fallback
}

// Variables returns the whole environment.
func Variables() *data.Map {
	variables := &data.Map{}
	for _, pair := range os.Environ() {
		key, value, _ := strings.Cut(pair, "=")
		variables.Set(key, value)
	}
	return variables
}

type getArgs struct {
	Key     string     `arg:"key,required" doc:"the variable's name"`
	Default data.Value `arg:"default" default:"''" doc:"returned if it is not set"`
}

func get(_ context.Context, _ fn.Env, a getArgs) (data.Value, error) {
	return lookup(a.Key, a.Default), nil
}

type hasValueArgs struct {
	Key   string     `arg:"key,required" doc:"the variable's name"`
	Value data.Value `arg:"value" doc:"the text that it must have"`
}

func hasValue(_ context.Context, _ fn.Env, a hasValueArgs) (data.Value, error) {
	value, found := os.LookupEnv(a.Key)
	return found && (a.Value == nil || a.Value == value), nil
}

type itemArgs struct {
	Keys    []string   `arg:"keys,required" doc:"one name, or a list of them"`
	Default data.Value `arg:"default" default:"''" doc:"returned for a variable that is not set"`
}

func item(_ context.Context, _ fn.Env, a itemArgs) (data.Value, error) {
	variables := &data.Map{}
	for _, key := range a.Keys {
		variables.Set(key, lookup(key, a.Default))
	}
	return variables, nil
}

func items(context.Context, fn.Env, struct{}) (data.Value, error) { return Variables(), nil }

// Permanence is the argument by which Salt also sets a variable in the registry of Windows.
type Permanence struct {
	Permanent data.Value `arg:"permanent" default:"false" doc:"an error on Windows, and elsewhere ignored"`
}

// Check refuses what would otherwise be gone with the minion.
func (p Permanence) Check() error {
	if hostos.Windows && data.Truthy(p.Permanent) {
		return errors.New("permanent is not supported; run setx /m instead")
	}
	return nil
}

type setvalArgs struct {
	Key         string     `arg:"key,required" doc:"the variable's name"`
	Val         data.Value `arg:"val,required" doc:"text, or False to empty the variable"`
	FalseUnsets bool       `arg:"false_unsets" doc:"False removes the variable instead"`
	Permanence
}

func setval(_ context.Context, env fn.Env, a setvalArgs) (data.Value, error) {
	if err := a.Check(); err != nil {
		return nil, err
	}
	if !acceptable(env, a.Key, a.Val) {
		return false, nil
	}
	return store(a.Key, a.Val, a.FalseUnsets)
}

// acceptable adds the reason to Salt's bare False.
func acceptable(env fn.Env, key string, value data.Value) bool {
	if _, isText := value.(string); isText || value == false {
		return true
	}
	env.Notify(fmt.Sprintf("%s was not set: got %s, want text or False; quote the value", key, data.TypeName(value)))
	return false
}

// store returns the variable's new value, or None if it was removed.
func store(key string, value data.Value, falseUnsets bool) (data.Value, error) {
	text, isText := value.(string)
	if !isText && falseUnsets {
		return nil, os.Unsetenv(key)
	}
	if err := os.Setenv(key, text); err != nil {
		return nil, fmt.Errorf("variable %q: %w", key, err)
	}
	return text, nil
}

type setenvArgs struct {
	Environ      *data.Map `arg:"environ,required" doc:"names and values; False empties a variable"`
	FalseUnsets  bool      `arg:"false_unsets" doc:"False removes a variable instead"`
	ClearAll     bool      `arg:"clear_all" doc:"treat every other variable as False; needs update_minion"`
	UpdateMinion bool      `arg:"update_minion" doc:"confirms clear_all; every change reaches later jobs"`
	Permanence
}

func setenv(_ context.Context, env fn.Env, a setenvArgs) (data.Value, error) {
	if err := a.Check(); err != nil {
		return nil, err
	}
	wanted := &data.Map{}
	if a.ClearAll {
		if !a.UpdateMinion {
			return nil, errors.New("clear_all would empty PATH and the rest for all later jobs too; add update_minion=True if you mean that")
		}
		for key := range Variables().All() {
			wanted.Set(key, false)
		}
	}
	for key, value := range a.Environ.All() {
		if !acceptable(env, data.Str(key), value) {
			return false, nil
		}
		wanted.Set(key, value)
	}
	for key, value := range wanted.All() {
		stored, err := store(data.Str(key), value, a.FalseUnsets)
		if err != nil {
			return nil, err
		}
		wanted.Set(key, stored)
	}
	return wanted, nil
}
