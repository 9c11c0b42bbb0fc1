package archivestate

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/archive"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func (j *job) extract(ctx context.Context, m memory, mistyped []string, reason string, result *state.Result) error {
	a, err := j.open(ctx)
	if err != nil {
		return err
	}
	defer a.File.Close()
	if a.Format == "zip" { // A tar file was read to its end when it was listed.
		if err := a.Verify(ctx); err != nil && !j.runsUnzip() {
			return fmt.Errorf("%s: %w", j.source, err)
		}
	}
	m.Unpacking = true
	if err := j.remember(m); err != nil {
		return err
	}
	result.Changes = &data.Map{}
	if err := j.makeRoom(m.Listing, mistyped, result.Changes); err != nil {
		return err
	}
	names, err := j.unpack(ctx, a)
	if err != nil {
		return err
	}
	trimmed, limit, _ := archive.Trim(names, j.Trim)
	if j.Format == "zip" {
		trimmed = archive.TrimNoting(names, j.Trim)
	}
	result.Changes.Set("extracted_files", data.ListOf(trimmed...))
	result.Comment = fmt.Sprintf("%s extracted to %s%s. Output was trimmed to %s number of lines", j.source, j.dest, reason, data.Str(limit))
	fixes, err := j.misowned(ctx, m.Listing)
	if fixes != nil && err == nil {
		result.Changes.Set("updated ownership", true)
		err = fixes.Apply()
	}
	if err != nil {
		return err
	}
	if m.Unpacking = false; j.tracksHash() {
		m.Unpacked = j.sum.String()
	}
	return j.remember(m)
}

func (j *job) makeRoom(l archive.Listing, doomed []string, changes *data.Map) error {
	if j.Clean {
		doomed = l.Entries()
	}
	removed := &data.List{}
	for _, name := range doomed {
		st, _, err := file.Look(j.dest+name, false)
		if err == nil && st.Exists() && !j.CleanParent {
			removed.Items = append(removed.Items, j.dest+name)
			changes.Set("removed", removed)
			err = file.Remove(j.dest + name)
		}
		if err != nil {
			return err
		}
	}
	if _, missing := os.Lstat(j.dest); j.CleanParent && missing == nil {
		if err := file.Remove(j.dest); err != nil {
			return err
		}
		changes.Set("removed", "Directory "+j.dest+" was removed prior to the extraction")
	}
	if _, missing := os.Stat(j.dest); missing == nil {
		return nil
	}
	owner := j.perms
	owner.Group = nil // as in Salt
	err := file.MakeDirs(j.dest, owner)
	if err == nil {
		changes.Set("directories_created", data.ListOf(j.dest))
	}
	return err
}

func (j *job) runsUnzip() bool {
	return j.Format == "zip" && j.Password == "" && (j.Options != "" || (j.UseUnzip != nil && *j.UseUnzip))
}

// unpack returns the members as the tool that Salt would have used prints them.
func (j *job) unpack(ctx context.Context, a archive.Archive) ([]string, error) {
	path, local := j.source.Local()
	if !local {
		path, _ = j.source.CachePath(ctx, j.env) // It has been fetched to there.
	}
	switch {
	case j.runsUnzip():
		return archive.Unzip(ctx, path, j.dest, j.Options, "", j.Excludes)
	case j.tar.program != nil:
		out, err := hosttool.Command{Name: "tar", Args: append(j.tar.program, "-f", path), Dir: j.dest, Timeout: -1}.Do(ctx)
		return archive.Lines(out.Stdout), err
	}
	how := archive.Extraction{Dest: j.dest, Strip: j.tar.strip, NoOwners: j.tar.noOwners}
	if j.Format == "zip" {
		how.Exclude, how.NoModes = j.Excludes, !j.ExtractPerms
	}
	names, err := a.Extract(ctx, how)
	for i := 0; i < len(names) && j.Format == "tar" && j.Options == ""; i++ {
		names[i] = strings.TrimRight(names[i], "/")
	}
	return names, err
}
