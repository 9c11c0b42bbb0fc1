package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"testing/fstest"

	"github.com/brine-fleet/brine/internal/front/cli"
)

// archive writes the target's zip or tar.gz, in which all is below one folder of the same name.
func (r *release) archive(t target, program *fstest.MapFile, notices []byte) error {
	files := tree{"NOTICES": plain(notices)}
	err := errors.Join(add(files, "", ".", "LICENSE"), addManual(files, ""))
	if t.os == "windows" {
		files["brine.exe"] = program
	} else {
		files["brine"] = program
		for _, command := range cli.Programs() {
			if t.os == "linux" { // The pages describe its commands, which are more than any other system's.
				r.addManPages(files, "man/man1/", command)
			}
			err = errors.Join(err, addCompletions(files, command, "completions/bash/", "completions/zsh/", "completions/fish/"))
		}
	}
	if services := map[string]string{"linux": "systemd/*", "darwin": "launchd/*"}[t.os]; services != "" {
		err = errors.Join(err, add(files, "", "packaging", services))
	}
	if err != nil {
		return err
	}
	name := fmt.Sprintf("brine-%s-%s-%s", r.version, t.os, t.arch)
	if t.os == "windows" {
		return writeZip(r.output(name+".zip"), r.below(name, files))
	}
	return r.writeTar(r.output(name+".tar.gz"), r.below(name, files))
}

// below moves files into a folder, and gives them and all their folders the release's date.
func (r *release) below(folder string, files tree) tree {
	moved := tree{}
	for name, file := range files {
		name = path.Join(folder, name)
		moved[name] = &fstest.MapFile{Data: file.Data, Mode: file.Mode, ModTime: r.date}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			moved[dir] = &fstest.MapFile{Mode: fs.ModeDir | 0o755, ModTime: r.date}
		}
	}
	return moved
}

func writeZip(name string, files tree) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	return errors.Join(archive.AddFS(files), archive.Close(), file.Close())
}

func (r *release) writeTar(name string, files tree) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	level := gzip.DefaultCompression
	if r.quick {
		level = gzip.NoCompression
	}
	compressed, _ := gzip.NewWriterLevel(file, level) // The level is valid.
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close(), file.Close())
}
