package pkgrepo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const ppaSite = "https://ppa.launchpadcontent.net/"

// codename returns Ubuntu's own, where a derived distribution has another.
func (a *Apt) codename() string {
	release, _ := readIfThere(filepath.Join(a.dir, "../os-release"))
	if name, found := textfile.Variable(release, "UBUNTU_CODENAME"); found {
		return name
	}
	return data.Str(a.env.Grains().Value("oscodename"))
}

func (a *Apt) splitPPA(name string) (owner, archive string, err error) {
	rest, isPPA := strings.CutPrefix(name, "ppa:")
	owner, archive, _ = strings.Cut(rest, "/")
	archive = cmp.Or(strings.TrimPrefix(archive, "ubuntu/"), "ppa")
	switch {
	case !hasPPAs(a.env):
		err = fmt.Errorf("%s: archives on Launchpad are only for Ubuntu", name)
	case !isPPA || owner == "" || strings.Trim(strings.ToLower(owner+archive), "abcdefghijklmnopqrstuvwxyz0123456789+.-") != "":
		err = fmt.Errorf("%q: want ppa:owner/name", name)
	}
	return owner, archive, err
}

// completePPA gives a new archive its own files, and has its key trusted for it alone.
func (a *Apt) completePPA(name string, s source, d Definition) (source, Definition) {
	owner, archive, _ := a.splitPPA(name)
	d.File = cmp.Or(d.File, filepath.Join(a.dir, "sources.list.d", owner+"-ubuntu-"+archive+"-"+s.suite+".list"))
	s.setOption("signed-by", cmp.Or(d.SignedBy, a.ppaKeyring(owner, archive)))
	return s, d
}

// ppaKey asks Launchpad which key signs an archive.
func (a *Apt) ppaKey(ctx context.Context, name string, key wantedKey) (wantedKey, error) {
	owner, archive, err := a.splitPPA(name)
	if err != nil {
		return key, err
	}
	answer, err := cp.Download{URL: fmt.Sprintf("%s/~%s/+archive/ubuntu/%s", a.launchpad, owner, archive)}.Read(ctx, a.env)
	var info struct {
		Fingerprint string `json:"signing_key_fingerprint"`
	}
	if err == nil {
		err = json.Unmarshal(answer, &info)
	}
	if err == nil {
		key.ids, err = keyIDs(data.ListOf(info.Fingerprint))
	}
	if err != nil {
		return key, fmt.Errorf("asking Launchpad for the key of %s: %w", name, err)
	}
	key.server = cmp.Or(key.server, a.ppaKeyServer)
	return key, nil
}

func (a *Apt) ppaKeyring(owner, archive string) string {
	return filepath.Join(a.dir, "keyrings", owner+"-ubuntu-"+archive+".gpg")
}
