package file

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/digest"
)

type getHashArgs struct {
	pathArg
	Form      string `arg:"form" default:"sha256" doc:"the kind of hash, such as md5 or sha512"`
	ChunkSize int    `arg:"chunk_size" default:"65536" doc:"ignored"`
}

func getHash(ctx context.Context, _ fn.Env, a getHashArgs) (data.Value, error) {
	return hashFile(ctx, a.expanded(), a.Form)
}

func hashFile(ctx context.Context, path, form string) (data.Value, error) {
	h, err := digest.New(form)
	if err != nil {
		return nil, err
	}
	err = withContent(ctx, path, func(r io.Reader) error {
		_, err := io.Copy(h, r)
		return err
	})
	return hex.EncodeToString(h.Sum(nil)), err
}

type getSumArgs struct {
	pathArg
	Form string `arg:"form" default:"sha256" doc:"the kind of hash, such as md5 or sha512"`
}

func getSum(ctx context.Context, _ fn.Env, a getSumArgs) (data.Value, error) {
	if m, err := metadataOf(a.expanded(), true); err == nil && m.IsRegular() {
		return hashFile(ctx, a.expanded(), a.Form)
	}
	return "File not found", nil
}

type checkHashArgs struct {
	pathArg
	Hash string `arg:"file_hash,required" doc:"a hash, alone or after its type and = or :"`
}

func checkHash(ctx context.Context, _ fn.Env, a checkHashArgs) (data.Value, error) {
	want, err := filesource.ParseSum(strings.Replace(a.Hash, ":", "=", 1))
	if err != nil {
		return nil, fmt.Errorf("file_hash: %w", err)
	}
	got, err := hashFile(ctx, a.expanded(), want.Type)
	return got == want.Hex, err
}

type sourceSumArgs struct {
	FileName  string `arg:"file_name" doc:"the managed file, whose name is looked for in a file of hashes"`
	Source    string `arg:"source" doc:"its source, whose name is looked for next"`
	Hash      string `arg:"source_hash,required" doc:"a hash, TYPE=HASH, or the URL of a file of hashes"`
	HashName  string `arg:"source_hash_name" doc:"the name to look for first"`
	Saltenv   string `arg:"saltenv" default:"base" doc:"the environment of a salt:// URL"`
	VerifySSL bool   `arg:"verify_ssl" default:"true" doc:"check the certificate of an HTTPS host"`
}

func getSourceSum(ctx context.Context, env fn.Env, a sourceSumArgs) (data.Value, error) {
	source := filesource.Source{URL: a.Source, Saltenv: a.Saltenv, Hash: a.Hash, HashName: a.HashName, Target: a.FileName, Unverified: !a.VerifySSL}
	sum, err := source.Sum(ctx, env)
	return data.MapOf("hash_type", sum.Type, "hsum", sum.Hex), err
}
