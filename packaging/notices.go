package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesHead = `Brine is built with Go and with the modules below, each under the terms that follow its name.
Each is unchanged, and "go mod download MODULE@VERSION" fetches its source.
`

var noticeName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)([.-].*)?$`)

// licenceNotices returns the licences and notices of all that is linked into the target's program.
func licenceNotices(t target) ([]byte, error) {
	goroot, err := run(nil, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	packages, err := run(t.env(), "go", "list", "-deps", "-f",
		"{{if and .Module (not .Module.Main)}}{{.Module.Path}}@{{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}", "./cmd/brine")
	if err != nil {
		return nil, err
	}
	// A package may have terms of its own, in any folder up to its module's.
	folders := map[string][]string{"Go": {goroot}}
	for line := range strings.SplitSeq(packages, "\n") {
		fields := strings.Split(line, "\t")
		for dir := fields[2]; len(dir) >= len(fields[1]); dir = filepath.Dir(dir) {
			folders[fields[0]] = append(folders[fields[0]], dir)
		}
	}
	text := []byte(noticesHead)
	for _, module := range slices.Sorted(maps.Keys(folders)) {
		notices, err := noticesIn(slices.Compact(slices.Sorted(slices.Values(folders[module]))))
		if err != nil {
			return nil, err
		} else if len(notices) == 0 {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
		text = fmt.Appendf(text, "\n\n======== %s ========\n\n%s\n", module, bytes.Join(notices, []byte("\n\n--------\n\n")))
	}
	return text, nil
}

func noticesIn(folders []string) (notices [][]byte, _ error) {
	for _, folder := range folders {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !noticeName.MatchString(entry.Name()) || filepath.Ext(entry.Name()) == ".go" {
				continue
			}
			notice, err := os.ReadFile(filepath.Join(folder, entry.Name()))
			if err != nil {
				return nil, err
			}
			notices = append(notices, bytes.Trim(notice, "\r\n"))
		}
	}
	return notices, nil
}
