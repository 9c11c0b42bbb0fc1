// Package file is Salt's file module, which works on the minion's own files.
package file

import (
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "file.dirname", "Return what comes before the last slash of a path.", dirname)
	fn.Add(r, "file.basename", "Return what follows the last slash of a path.", basename)
	fn.Add(r, "file.join", "Join parts of a path. An absolute part discards those before it.", join)
	fn.Add(r, "file.normpath", "Remove repeated slashes, . and .. from a path.", normpath)

	fn.Add(r, "file.file_exists", "Report whether a path leads to a regular file.", fileExists)
	fn.Add(r, "file.directory_exists", "Report whether a path leads to a directory.", directoryExists)
	fn.Add(r, "file.access", "Report whether the minion may use a path in some way.", access)
	fn.Add(r, "file.stats", "Return a file's type, owner, mode, size and times.", stats)
	fn.Add(r, "file.get_user", "Return the name of a file's owner.", statsField("user"))
	fn.Add(r, "file.get_group", "Return the name of a file's group.", statsField("group"))
	fn.Add(r, "file.get_uid", "Return the number of a file's owner.", statsField("uid"))
	fn.Add(r, "file.get_gid", "Return the number of a file's group.", statsField("gid"))
	fn.Add(r, "file.get_mode", "Return a file's mode, as four octal digits.", statsField("mode"))

	fn.Add(r, "file.is_link", "Report whether a path is a symbolic link.", isLink)
	fn.Add(r, "file.readlink", "Return the target of a symbolic link.", readlink)

	fn.Add(r, "file.read", "Return a file's content.", read)
	fn.Add(r, "file.get_hash", "Return the hash of a file's content.", getHash)
	fn.Add(r, "file.contains", "Report whether a file holds some text.", contains)
	fn.Add(r, "file.contains_regex", "Report whether a line of a file matches a regular expression.", containsRegex)
	fn.Add(r, "file.search", "Report whether a regular expression matches anywhere in a text file.", search)

	fn.Add(r, "file.readdir", "List the names in a directory, with . and .. first.", readdir)
	fn.Add(r, "file.find", "List what is at or below a path and meets every criterion.", find)
}

type pathArg struct {
	Path string `arg:"path,required" doc:"a path on the minion"`
}

// saltError words an error exactly as Salt does, capitals and all, since scripts match on it.
func saltError(format string, args ...any) error { return fmt.Errorf(format, args...) }
