// Package cp copies files to a minion from the file server and from URLs, and back to the master.
package cp

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the cp functions.
func Register(r *fn.Registry) {
	fn.Add(r, "cp.get_file", "Copy a file from the file server.", getFile)
	fn.Add(r, "cp.get_dir", "Copy a folder from the file server into another.", getDir)
	fn.Add(r, "cp.get_url", "Copy what a URL names, or return its content if dest is None.", getURL)
	fn.Add(r, "cp.get_file_str", "Return the content of a file.", getFileStr)
	fn.Add(r, "cp.get_template", "Render a file, and write the result.", getTemplate)

	fn.Add(r, "cp.cache_file", "Copy a file into the minion's cache, and return its path there.", cacheFile)
	fn.Add(r, "cp.cache_files", "Copy several files into the minion's cache.", cacheFiles)
	fn.Add(r, "cp.cache_dir", "Copy a folder into the minion's cache.", cacheDir)
	fn.Add(r, "cp.cache_master", "Copy a whole environment into the minion's cache.", cacheMaster)
	fn.Add(r, "cp.cache_local_file", "Copy one of the minion's own files into its cache.", cacheLocalFile)
	fn.Add(r, "cp.cache_dest", "Return where a URL would be cached.", cacheDest)
	fn.Add(r, "cp.is_cached", "Return the path of a file's cached copy, or nothing.", isCached)
	fn.Add(r, "cp.list_minion", "List the files in the minion's cache.", listMinion)

	fn.Add(r, "cp.envs", "List the file server's environments.", envs)
	fn.Add(r, "cp.hash_file", "Return the hash of a file on the file server or on the minion.", hashFile)
	fn.Add(r, "cp.stat_file", "Return the mode of a file on the file server or on the minion.", statFile)
	fn.Add(r, "cp.list_master", "List the files on the file server.", listFiles)
	fn.Add(r, "cp.list_master_dirs", "List the folders on the file server.", listDirs)
	fn.Add(r, "cp.list_master_symlinks", "Show the links on the file server, with their targets.", listLinks)
	fn.Add(r, "cp.list_states", "List the SLS files on the file server, by their dotted names.", listStates)

	fn.Add(r, "cp.push", "Send a file to the master, which must set file_recv.", push)
	fn.Add(r, "cp.push_dir", "Send the files of a folder to the master, which must set file_recv.", pushDir)
	fn.Add(r, Receiver, "Take the files that a running salt-cp command offers.", receive)
}

type envArg struct {
	Saltenv string `arg:"saltenv" doc:"the environment; by default the minion's own, or base"`
}

func (a envArg) in(env fn.Env) string {
	configured, _ := env.Opts().Value("saltenv").(string)
	return cmp.Or(a.Saltenv, configured, "base")
}

type pathArgs struct {
	Path string `arg:"path,required" doc:"a salt:// URL, which may end in ?saltenv=NAME, or a path on the minion"`
	envArg
}

// cacheOf returns one of the folders of cachedir.
func cacheOf(env fn.Env, folder string) files.Cache {
	return files.Cache(filepath.Join(data.Str(env.Opts().Value("cachedir")), folder))
}

// orIfMissing gives Salt's answer for a file that is not there.
func orIfMissing(missing, v data.Value, err error) (data.Value, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return missing, nil
	}
	return v, err
}

// closed is for a caller that wanted a file written, not read.
func closed(f *os.File, err error) error {
	if err != nil {
		return err
	}
	return f.Close()
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
