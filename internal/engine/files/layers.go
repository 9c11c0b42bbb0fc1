package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
)

// Layers is a Source in which the first layer that has a file serves it.
// A layer that fails is never passed over, since it may hold the file that should win.
type Layers []Source

func first[T any](l Layers, env, name string, get func(Source) (T, error)) (v T, err error) {
	for _, layer := range l {
		if v, err = get(layer); !errors.Is(err, fs.ErrNotExist) {
			return v, err
		}
	}
	return v, &NotFoundError{Env: env, Path: name}
}

// Envs returns the environments of all layers, in order.
func (l Layers) Envs(ctx context.Context) ([]string, error) {
	var all []string
	for _, layer := range l {
		envs, err := layer.Envs(ctx)
		if err != nil {
			return nil, err
		}
		for _, env := range envs {
			if !slices.Contains(all, env) {
				all = append(all, env)
			}
		}
	}
	return all, nil
}

// List merges the listings of all layers.
func (l Layers) List(ctx context.Context, env, dir string) (Listing, error) {
	var all Listing
	var missing error = &NotFoundError{Env: env, Path: dir}
	for _, layer := range l {
		switch listing, err := layer.List(ctx, env, dir); {
		case err == nil:
			all.add(listing)
			missing = nil
		case !errors.Is(err, fs.ErrNotExist):
			return Listing{}, err
		}
	}
	all.tidy()
	return all, missing
}

// Stat implements Source.
func (l Layers) Stat(ctx context.Context, env, name string) (Info, error) {
	return first(l, env, name, func(s Source) (Info, error) { return s.Stat(ctx, env, name) })
}

// Open implements Source.
func (l Layers) Open(ctx context.Context, env, name string) (io.ReadCloser, error) {
	return first(l, env, name, func(s Source) (io.ReadCloser, error) { return s.Open(ctx, env, name) })
}

// ReadFile implements Source.
func (l Layers) ReadFile(ctx context.Context, env, name string) ([]byte, error) {
	return first(l, env, name, func(s Source) ([]byte, error) { return s.ReadFile(ctx, env, name) })
}
