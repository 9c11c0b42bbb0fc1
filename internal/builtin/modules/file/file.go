// Package file is Salt's file module, which works on the minion's own files.
package file

import (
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

	fn.Add(r, "file.lstat", "Return the raw status of a path, without following a link.", lstat)
	fn.Add(r, "file.is_hardlink", "Report whether a file has more than one name.", isHardlink)
	fn.Add(r, "file.is_chrdev", "Report whether a path leads to a character device.", isNode("c"))
	fn.Add(r, "file.is_blkdev", "Report whether a path leads to a block device.", isNode("b"))
	fn.Add(r, "file.is_fifo", "Report whether a path leads to a named pipe.", isNode("p"))
	fn.Add(r, "file.get_devmm", "Return the major and minor number of a device, or zeros.", deviceNumbers)
	fn.Add(r, "file.path_exists_glob", "Report whether any path matches a glob.", pathExistsGlob)
	fn.Add(r, "file.diskusage", "Return the size of a file, or of all files in a directory.", diskUsage)
	fn.Add(r, "file.get_sum", "Return the hash of a file, or the words File not found.", getSum)
	fn.Add(r, "file.check_hash", "Report whether a file has a given hash.", checkHash)
	fn.Add(r, "file.get_source_sum", "Return the hash that a source_hash gives for a source.", getSourceSum)
	fn.Add(r, "file.get_diff", "Return a unified diff of two files.", getDiff)
	fn.Add(r, "file.lsattr", "Return the letters of a file's attributes.", lsattr)
	fn.Add(r, "file.user_to_uid", "Return the number of a user, or nothing.", userToUID)
	fn.Add(r, "file.group_to_gid", "Return the number of a group, or nothing.", groupToGID)
	fn.Add(r, "file.uid_to_user", "Return the name of a user, or else the number.", uidToUser)
	fn.Add(r, "file.gid_to_group", "Return the name of a group, or else the number.", gidToGroup)
	registerChanges(r)
}

func registerChanges(r *fn.Registry) {
	fn.Add(r, "file.write", "Replace the content of a file with some lines.", write)
	fn.Add(r, "file.truncate", "Cut a file to a length.", truncate)
	fn.Add(r, "file.touch", "Make an empty file, or set the times of one that exists.", touch)
	fn.Add(r, "file.mkdir", "Make a directory, and those above it.", mkdir)
	fn.Add(r, "file.makedirs", "Make the directories above a path.", makedirs)
	fn.Add(r, "file.makedirs_perms", "Make a directory, and those above it, with mode 0755 by default.", makedirsPerms)
	fn.Add(r, "file.mknod", "Make a device or a named pipe.", mknod)
	fn.Add(r, "file.symlink", "Make a symbolic link.", symlink)
	fn.Add(r, "file.link", "Make a hard link.", hardlink)
	fn.Add(r, "file.copy", "Copy a file or a directory, with its owner and mode.", copyPath)
	fn.Add(r, "file.move", "Move a file or a directory, perhaps into a directory or to another file system.", move)
	fn.Add(r, "file.rename", "Rename a file or a directory.", rename)
	fn.Add(r, "file.remove", "Remove a file, a link or a whole directory.", remove)
	fn.Add(r, "file.rmdir", "Remove an empty directory.", rmdir)

	fn.Add(r, "file.chown", "Set the owner and group of a file.", chown(true))
	fn.Add(r, "file.lchown", "Set the owner and group of a file, without following a link.", chown(false))
	fn.Add(r, "file.chgrp", "Set the group of a file.", chgrp)
	fn.Add(r, "file.set_mode", "Set the mode of a file, and return it.", setMode)
	fn.Add(r, "file.chattr", "Add attributes to files, or remove them.", chattr)

	fn.Add(r, "file.list_backups", "List the backups of a file, newest first.", listBackups)
	fn.Add(r, "file.restore_backup", "Back up a file, and put an earlier backup in its place.", restoreBackup)
	fn.Add(r, "file.delete_backup", "Remove a backup of a file.", deleteBackup)
}

type pathArg struct {
	Path string `arg:"path,required" doc:"a path on the minion"`
}
