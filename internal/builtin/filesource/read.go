package filesource

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
)

// Sum returns the hash that the content must have. It is the zero Sum with SkipVerify, or without a
// Hash; one from the web must have one or the other, or ETag.
func (s Source) Sum(ctx context.Context, env fn.Env) (Sum, error) {
	switch {
	case s.SkipVerify || (s.Hash == "" && (s.ETag || !s.IsWeb())):
		return Sum{}, nil
	case s.Hash == "":
		return Sum{}, fn.SaltError("Unable to verify upstream hash of source file %s, please set source_hash or set skip_verify to True", s)
	}
	return s.resolveHash(ctx, env)
}

// Open returns the content, which has the hash want unless that is zero, and its path. That is in
// the minion's cache, unless the source is local. A cached copy with the right hash is not fetched again.
func (s Source) Open(ctx context.Context, env fn.Env, want Sum) (f *os.File, name string, err error) {
	if s.IsWeb() && s.SkipVerify && !s.ETag { // As in Salt, any copy will do.
		if name, err = s.CachePath(ctx, env); err == nil {
			if f, err = files.OpenRegular(name); err == nil {
				return f, name, nil
			}
		}
	}
	download := s.download(ctx)
	download.Hash = want.String()
	if f, name, err = download.Fetch(ctx, env); err != nil || want.IsZero() || s.IsWeb() {
		return f, name, s.Explained(ctx, err)
	}
	got, err := SumOf(want.Type, io.NewSectionReader(f, 0, 1<<62))
	if err == nil && got != want {
		err = fn.SaltError("Specified %s checksum for %s (%s) does not match actual checksum (%s)", want.Type, s, want.Hex, got.Hex)
	}
	if err != nil {
		_ = f.Close()
		return nil, "", err
	}
	return f, name, nil
}

// Fetched returns a Source that takes the copy that Open has just made, without asking its server again.
func (s Source) Fetched() Source {
	if s.IsWeb() && s.ETag && (s.SkipVerify || s.Hash == "") {
		s.SkipVerify, s.ETag = true, false
	}
	return s
}

// Read returns the whole content, which the caller must not change. As in Salt, Hash is not heeded
// for a salt:// source, which the master vouches for.
func (s Source) Read(ctx context.Context, env fn.Env) ([]byte, error) {
	if saltenv, name, served := s.Served(ctx); served {
		content, err := env.Files().ReadFile(ctx, saltenv, name)
		return content, s.Explained(ctx, err)
	}
	want, err := s.Sum(ctx, env)
	if err != nil {
		return nil, err
	}
	f, _, err := s.Open(ctx, env, want)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return files.ReadAll(s.String(), f)
}

// CachePath returns where the minion keeps its copy. It is empty for a local source.
func (s Source) CachePath(ctx context.Context, env fn.Env) (string, error) {
	if _, local := s.Local(); local {
		return "", nil
	}
	return s.download(ctx).CachePath(env)
}

// Forget removes the minion's copy, if it has one.
func (s Source) Forget(ctx context.Context, env fn.Env) error {
	name, err := s.CachePath(ctx, env)
	if err == nil && name != "" {
		err = os.Remove(name)
	}
	if files.Missing(err) {
		return nil
	}
	return err
}

// Forgetting makes a plan drop the minion's copy once it has no more use for that.
func (s Source) Forgetting(ctx context.Context, env fn.Env, plan state.Plan) (state.Plan, error) {
	apply := plan.Apply
	if apply == nil {
		return plan, s.Forget(ctx, env)
	}
	plan.Apply = func(ctx context.Context, result *state.Result) error {
		return errors.Join(apply(ctx, result), s.Forget(ctx, env))
	}
	return plan, nil
}
