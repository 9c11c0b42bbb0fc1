// Package archivestate holds archive.extracted.
package archivestate

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/modules/archive"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the state to r.
func Register(r *state.Registry) {
	state.Add(r, "archive.extracted", "Unpack a tar or zip file, unless its members are there.", extracted).Lacks = []string{"list_options"}
}

type extractedArgs struct {
	Name   string     `arg:"name,required" doc:"the absolute path of the folder to unpack into"`
	Source data.Value `arg:"source,required" doc:"a salt://, http://, https:// or file:// URL, or a path; of a list, the first that exists"`
	filesource.HashArgs
	HashUpdate   bool       `arg:"source_hash_update" doc:"unpack again when source_hash changes"`
	TrustHash    bool       `arg:"skip_files_list_verify" doc:"with source_hash_update, do not look for the members while source_hash stays the same"`
	Format       string     `arg:"archive_format" doc:"tar or zip; by default as the source's name says"`
	Password     string     `arg:"password" doc:"the password of a zip file"`
	Options      string     `arg:"options" doc:"options for tar or unzip, such as --strip-components=1"`
	UseUnzip     *bool      `arg:"use_cmd_unzip" doc:"run the unzip program; by default only if there are options"`
	ExtractPerms bool       `arg:"extract_perms" default:"true" doc:"give the members of a zip file their own modes"`
	Excludes     []string   `arg:"excludes" doc:"members of a zip file to leave out"`
	Force        bool       `arg:"force" doc:"remove what has a member's name but another type"`
	Overwrite    bool       `arg:"overwrite" doc:"unpack on every run"`
	Clean        bool       `arg:"clean" doc:"before unpacking, remove the archive's top-level paths"`
	CleanParent  bool       `arg:"clean_parent" doc:"before unpacking, remove the whole folder"`
	User         data.Value `arg:"user" doc:"the owner of all that is at or below the archive's top-level paths"`
	Group        data.Value `arg:"group" doc:"the group of the same"`
	OwnershipOn  string     `arg:"enforce_ownership_on" doc:"a path in the folder, to which user and group apply instead"`
	IfMissing    string     `arg:"if_missing" doc:"do nothing if this path exists"`
	Toplevel     bool       `arg:"enforce_toplevel" default:"true" doc:"fail unless all members are in one folder"`
	Trim         data.Value `arg:"trim_output" doc:"list at most this many members; True is 100"`
	KeepSource   *bool      `arg:"keep_source" doc:"keep the archive in the minion's cache; by default True"`
	Keep         bool       `arg:"keep" default:"true" doc:"an old name for keep_source"`
}

func (a *extractedArgs) validate() error {
	switch {
	case a.TrustHash && a.SkipVerify:
		return fn.SaltError(`Only one of "skip_files_list_verify" and "skip_verify" can be set to True`)
	case a.Clean && a.CleanParent:
		return fn.SaltError("Only one of 'clean' and 'clean_parent' can be set to True")
	case !filepath.IsAbs(a.Name):
		return fn.SaltError("%s is not an absolute path", a.Name)
	case a.IfMissing != "" && !filepath.IsAbs(a.IfMissing):
		return fn.SaltError("Value for 'if_missing' is not an absolute path")
	case a.OwnershipOn != "" && !file.Within(filepath.Clean(a.Name), filepath.Clean(a.OwnershipOn)):
		return fn.SaltError("Value for 'enforce_ownership_on' must be an absolute path within %s", a.Name)
	}
	if info, err := os.Stat(a.Name); err == nil && !info.IsDir() {
		return fn.SaltError("%s exists and is not a directory", a.Name)
	}
	return nil
}

func extracted(ctx context.Context, env fn.Env, a extractedArgs) (state.Plan, error) {
	if err := a.validate(); err != nil {
		return state.Plan{}, err
	}
	if _, missing := os.Stat(a.IfMissing); missing == nil {
		return state.Plan{Comment: "Path " + a.IfMissing + " exists"}, nil
	}
	if a.KeepSource != nil {
		a.Keep = *a.KeepSource
	}
	j := &job{extractedArgs: a, env: env, dest: strings.TrimRight(a.Name, "/") + "/"}
	if err := j.prepare(ctx); err != nil {
		return state.Plan{}, err
	}
	plan, err := file.WithPerms(a.User, a.Group, nil, func(perms file.Perms) (state.Plan, error) {
		j.perms = perms
		return j.plan(ctx)
	})
	if a.HashUpdate && j.source.Hash == "" {
		plan.Warnings = []string{"The 'source_hash_update' argument is ignored when 'source_hash' is not also specified."}
	}
	if err != nil || a.Keep {
		return plan, err
	}
	return j.source.Forgetting(ctx, env, plan)
}

// A job is one archive, and the folder that is to hold it.
type job struct {
	extractedArgs
	env    fn.Env
	dest   string // with a final slash
	perms  file.Perms
	source filesource.Source
	sum    filesource.Sum
	tar    tarOptions
}

func (j *job) prepare(ctx context.Context) (err error) {
	if j.source, err = j.Unchosen().Choose(ctx, j.env, j.Source); err != nil {
		return err
	}
	j.source.URL = file.ExpandHome(j.source.URL)
	j.source.ETag = j.source.IsWeb() && (j.SkipVerify || j.UseETag && j.source.Hash == "") // Without a hash, only the server knows.
	if j.Format, err = archive.Format(j.Format, j.source.URL); err != nil {
		return err
	}
	switch {
	case j.Format == "tar" && j.Password != "":
		return fn.SaltError("The 'password' argument is only supported for zip archives")
	case j.Format == "tar":
		j.tar, err = parseTarOptions(j.Options)
	case j.Options != "" && j.UseUnzip != nil && !*j.UseUnzip:
		return fn.SaltError("'use_cmd_unzip' cannot be set to False if CLI options are being specified (via the 'options' argument)")
	case j.Options != "" && j.Password != "":
		return archive.ErrPasswordOnCommandLine
	}
	if err == nil {
		j.sum, err = j.source.Sum(ctx, j.env)
	}
	return err
}

func (j *job) open(ctx context.Context) (archive.Archive, error) {
	f, _, err := j.source.Open(ctx, j.env, j.sum)
	j.source = j.source.Fetched()
	return archive.Archive{File: f, Format: j.Format, Password: j.Password}, err
}
