package acl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "acl.getfacl", "Return the access control lists of some files.", get)
	fn.Add(r, "acl.modfacl", "Add or change an entry on some files.", modify)
	fn.Add(r, "acl.delfacl", "Remove an entry from some files.", remove)
	fn.Add(r, "acl.wipefacls", "Remove from some files every entry that their mode does not hold.", wipe)
	fn.Add(r, "acl.version", "Return the version of the ACL tools.", version)
}

type pathArgs struct {
	Paths     []string `arg:"*args" doc:"files and folders"`
	Recursive bool     `arg:"recursive,keyword" doc:"and all below them"`
}

type changeArgs struct {
	pathArgs
	RaiseErr bool `arg:"raise_err,keyword" doc:"ignored: a failure is always an error"`
}

type subjectArgs struct {
	Type string `arg:"acl_type,required" doc:"user, group, mask or other; for a folder's defaults, with default: before it"`
	Name string `arg:"acl_name" doc:"the user or group; by default the file's own"`
}

func get(_ context.Context, _ fn.Env, a pathArgs) (data.Value, error) {
	accounts, err := account.Load("")
	if len(a.Paths) == 0 {
		err = errors.New("name at least one file or folder")
	}
	result := &data.Map{}
	for _, path := range a.Paths {
		err = cmp.Or(err, Walk(path, a.Recursive, func(f File) bool {
			result.Set(f.Path, f.describe(accounts))
			return true
		}))
	}
	return result, err
}

func (f File) describe(accounts account.Database) *data.Map {
	comment := data.MapOf("file", f.Path, "owner", f.nameOf(entry{tag: owner}, accounts), "group", f.nameOf(entry{tag: owningGroup}, accounts))
	result := data.MapOf("comment", comment)
	flags := []byte("---")
	for i, bit := range []fs.FileMode{fs.ModeSetuid, fs.ModeSetgid, fs.ModeSticky} {
		if f.info.Mode()&bit != 0 {
			flags[i] = "sst"[i]
			comment.Set("flags", string(flags))
			result.Set([]string{"suid", "sgid", "sticky"}[i], true)
		}
	}
	result.Update(f.describeList(f.access, accounts))
	if len(f.defaults) > 0 {
		result.Set("defaults", f.describeList(f.defaults, accounts))
	}
	return result
}

func (f File) describeList(entries []entry, accounts account.Database) *data.Map {
	kinds := map[tag]string{owner: "user", namedUser: "user", owningGroup: "group", namedGroup: "group", mask: "mask", other: "other"}
	result := &data.Map{}
	for _, e := range entries {
		p := e.permissions
		details := data.MapOf("permissions", data.MapOf("read", p&4 != 0, "write", p&2 != 0, "execute", p&1 != 0), "octal", int(p))
		earlier, _ := data.Items(result.Value(kinds[e.tag]))
		result.Set(kinds[e.tag], &data.List{Items: append(earlier, data.MapOf(f.nameOf(e, accounts), details))})
	}
	return result
}

func (f File) nameOf(e entry, accounts account.Database) string {
	stat, name := f.info.Sys().(*syscall.Stat_t), ""
	switch e.tag {
	case mask, other:
		return ""
	case owner:
		e.id = stat.Uid
	case owningGroup:
		e.id = stat.Gid
	}
	if e.tag <= namedUser {
		u, _ := accounts.UserByID(e.id)
		name = u.Name
	} else {
		g, _ := accounts.GroupByID(e.id)
		name = g.Name
	}
	return cmp.Or(name, fmt.Sprint(e.id))
}

type modifyArgs struct {
	subjectArgs
	Perms string `arg:"perms" doc:"letters such as rwx, or one digit"`
	changeArgs
}

func modify(ctx context.Context, _ fn.Env, a modifyArgs) (data.Value, error) {
	s, err := ParseSubject(a.Type, a.Name)
	if err != nil {
		return nil, err
	}
	return true, s.Set(ctx, Grant(a.Perms), a.Recursive, a.Paths...)
}

type removeArgs struct {
	subjectArgs
	changeArgs
}

func remove(ctx context.Context, _ fn.Env, a removeArgs) (data.Value, error) {
	s, err := ParseSubject(a.Type, a.Name)
	if err != nil {
		return nil, err
	}
	return true, s.Remove(ctx, a.Recursive, a.Paths...)
}

func wipe(ctx context.Context, _ fn.Env, a changeArgs) (data.Value, error) {
	return true, Wipe(ctx, a.Recursive, a.Paths...)
}

func version(ctx context.Context, _ fn.Env, _ struct{}) (data.Value, error) {
	output, err := hosttool.Read(ctx, "setfacl", "--version")
	return strings.TrimPrefix(output, "setfacl "), err
}
