package archivestate

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/archive"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func (j *job) plan(ctx context.Context) (state.Plan, error) {
	m := j.recall()
	if j.TrustHash && m.Unpacked != "" && m.Unpacked == j.sum.String() && !m.Unpacking {
		return state.Plan{Comment: "Archive " + j.source.String() + " existing source sum is the same as the expected one and " +
			"skip_files_list_verify argument was set to True. Extraction is not needed"}, nil
	}
	version, err := j.version(ctx)
	switch {
	case err != nil:
		return state.Plan{}, err
	case version != "" && version == m.Version && !j.source.ETag:
	case j.source.IsWeb() && m.Version == "": // A test does not download what no run has.
		return state.Plan{Comment: j.wouldCache(), Apply: func(ctx context.Context, result *state.Result) error {
			return j.fetchAndApply(ctx, m, result)
		}}, nil
	default:
		if err := j.list(ctx, &m); err != nil {
			return state.Plan{}, err
		}
	}
	return j.planListed(ctx, m)
}

func (j *job) wouldCache() string {
	return "Archive " + j.source.String() + " would be cached (if necessary) and checked to discover if extraction is needed"
}

func (j *job) fetchAndApply(ctx context.Context, m memory, result *state.Result) error {
	if err := j.list(ctx, &m); err != nil {
		return err
	}
	plan, err := j.planListed(ctx, m)
	if result.Comment = plan.Comment; err != nil || plan.Apply == nil {
		return err
	}
	return plan.Apply(ctx, result)
}

func (j *job) vet(l archive.Listing) error {
	switch dirs, files, _ := l.TopLevel(); {
	case l.Hazard != "":
		return fn.SaltError("Archive %s was refused: its member %q would land outside %s", j.source, l.Hazard, j.dest)
	case l.Encrypted && j.Password == "":
		return fn.SaltError("Archive %s is password-protected, but no password was specified. Please set the 'password' argument.", j.source)
	case j.Toplevel && (len(dirs) > 1 || len(files) > 0):
		return fn.SaltError("Archive does not have a single top-level directory. To allow this archive to be extracted, set 'enforce_toplevel' to False, "+
			"and perhaps give it a directory of its own, such as %ssome_dir.", j.dest)
	}
	return nil
}

func (j *job) planListed(ctx context.Context, m memory) (state.Plan, error) {
	if err := j.vet(m.Listing); err != nil {
		return state.Plan{}, err
	}
	found, err := j.survey(m.Listing)
	if err != nil {
		return state.Plan{}, err
	}
	cleans, reason := j.Clean || j.CleanParent, ""
	switch {
	case found.mistyped != nil && !j.Force && !cleans:
		return state.Plan{}, fn.SaltError("The below paths (relative to %s) exist, but are the incorrect type (file instead of directory, symlink instead of file, etc.). "+
			"To proceed with extraction, set 'force' to True. Note that this will remove these paths before extracting.\n\n- %s", j.dest, strings.Join(found.mistyped, "\n- "))
	case found.missing:
		reason = ", due to absence of one or more files/dirs"
	case found.mistyped != nil || j.Overwrite || m.Unpacking:
	case j.tracksHash() && m.Unpacked != "" && m.Unpacked != j.sum.String():
		reason = ", due to source_hash update"
	default:
		return j.planOwnership(ctx, m)
	}
	if found.astray != "" && !cleans {
		return state.Plan{}, fn.SaltError("Archive %s was refused: a link would lead its member %q outside %s", j.source, found.astray, j.dest)
	}
	comment := "Archive " + j.source.String() + " would be extracted to " + j.dest
	if j.Clean {
		comment += ", after cleaning destination path(s)"
	}
	return state.Plan{Comment: comment + reason, Apply: func(ctx context.Context, result *state.Result) error {
		return j.extract(ctx, m, found.mistyped, reason, result)
	}}, nil
}

func (j *job) tracksHash() bool { return j.HashUpdate && !j.sum.IsZero() }

// findings compare an archive's members with the destination.
type findings struct {
	missing  bool
	mistyped []string
	astray   string // a member whose folder is beyond a link that leads out
}

func (j *job) survey(l archive.Listing) (f findings, err error) {
	_, top, err := file.Look(j.dest, true)
	if err != nil {
		return f, err
	}
	mistyped := map[string]bool{}
	for i, name := range slices.Concat(l.Dirs, l.Files, l.Links) {
		inside, _ := archive.Inside(name) // vet has seen to that.
		skip := j.Format == "zip" && slices.Contains(j.Excludes, name)
		for above := inside; !skip && len(mistyped) > 0 && above != "."; above = filepath.Dir(above) {
			skip = mistyped[above]
		}
		if skip {
			continue
		}
		st, resolved, err := file.Look(filepath.Join(top, inside), false)
		if err != nil {
			return f, err
		} else if !file.Within(top, resolved) {
			f.astray = name
		}
		if !st.Exists() {
			f.missing = true
		} else if st.IsDir() != (i < len(l.Dirs)) || st.IsLink() != (i >= len(l.Dirs)+len(l.Files)) {
			f.mistyped, mistyped[inside] = append(f.mistyped, name), true
		}
	}
	return f, nil
}

func (j *job) planOwnership(ctx context.Context, m memory) (state.Plan, error) {
	const present = "All files in archive are already present"
	if j.tracksHash() && m.Unpacked == "" {
		m.Unpacked = j.sum.String()
		if err := j.remember(m); err != nil {
			return state.Plan{}, err
		}
	}
	fixes, err := j.misowned(ctx, m.Listing)
	if fixes == nil || err != nil {
		return state.Plan{Comment: present}, err
	}
	changes := data.MapOf("updated ownership", true)
	return state.Plan{
		Changes: changes, Comment: present + ". Ownership would be updated on one or more files/directories.",
		Apply: func(_ context.Context, result *state.Result) error {
			result.Changes, result.Comment = changes, present
			return fixes.Apply()
		},
	}, nil
}

func (j *job) misowned(ctx context.Context, l archive.Listing) (fixes file.Fixes, err error) {
	if j.perms.User == nil && j.perms.Group == nil {
		return nil, nil
	}
	paths := []string{j.OwnershipOn}
	if j.OwnershipOn == "" {
		if paths = l.Entries(); slices.Contains(l.Dirs, "./") {
			err = fixes.Add(j.dest, true, j.perms)
		}
		for i, entry := range paths {
			paths[i] = j.dest + entry
		}
	}
	for _, path := range paths {
		st, _, lookErr := file.Look(path, false)
		if err = cmp.Or(err, lookErr, fixes.Add(path, false, j.perms)); err == nil && st.IsDir() {
			err = fixes.AddInside(ctx, path, file.Recursion{Dirs: j.perms, Files: j.perms})
		}
	}
	return fixes, err
}
