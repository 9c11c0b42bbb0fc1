package files

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	gitfile "github.com/go-git/go-git/v5/plumbing/transport/file"
	gitplain "github.com/go-git/go-git/v5/plumbing/transport/git"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// maxHaves bounds the negotiation, which go-git does in one round.
const maxHaves = 200

// Each fetch that brings something adds a pack, and reads slow down with their number. At this many, all is fetched again as one.
const maxPacks = 50

// refs maps the full names of a remote's branches and tags to their objects.
type refs map[string]plumbing.Hash

// download brings the copy on disk up to date. With afresh, it trusts nothing that is there.
// It speaks to the transport itself, because go-git's Remote takes an HTTP client only globally.
func (r *Repo) download(ctx context.Context, afresh bool, reached func()) (refs, error) {
	session, err := r.connect()
	if err != nil {
		return nil, err
	}
	defer session.Close()
	offer, err := session.AdvertisedReferencesContext(ctx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		offer, err = packp.NewAdvRefs(), nil
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	reached()
	if afresh {
		err = os.RemoveAll(r.dir)
	}
	if err = cmp.Or(err, os.MkdirAll(filepath.Join(r.dir, "objects", "pack"), 0o700)); err != nil {
		return nil, err
	}

	store := r.newStore()
	replaced, _ := store.ObjectPacks() // If they cannot be listed, the download fails too.
	if len(replaced) < maxPacks {
		replaced = nil
	}
	request, fetched := r.requestFor(offer, func(hash plumbing.Hash) bool { return replaced == nil && store.HasEncodedObject(hash) == nil })
	if len(request.Wants) > 0 {
		response, err := session.UploadPack(ctx, request)
		if err != nil {
			return nil, err
		}
		defer response.Close()
		if err := packfile.UpdateObjectStorage(store, packIn(response, request.Capabilities)); err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil { // A later fetch may have begun.
		return nil, err
	}
	err = r.saveRefs(fetched)
	for i := 0; err == nil && i < len(replaced); i++ {
		err = store.DeleteOldObjectPackAndIndex(replaced[i], time.Time{}) // A reader that misses one tries the new snapshot.
	}
	return fetched, err
}

// requestFor asks for the branches and tags on offer that the copy lacks, and returns all of them.
func (r *Repo) requestFor(offer *packp.AdvRefs, has func(plumbing.Hash) bool) (*packp.UploadPackRequest, refs) {
	request, offered := packp.NewUploadPackRequestFromCapabilities(offer.Capabilities), refs{}
	for name, hash := range offer.References {
		if ref := plumbing.ReferenceName(name); ref.IsBranch() || ref.IsTag() {
			if offered[name] = hash; !has(hash) {
				request.Wants = append(request.Wants, hash)
			}
		}
	}
	for name, hash := range r.savedRefs() {
		if len(request.Haves) < maxHaves && plumbing.ReferenceName(name).IsBranch() && has(hash) {
			request.Haves = append(request.Haves, hash)
		}
	}
	return request, offered
}

func packIn(response io.Reader, agreed *capability.List) io.Reader {
	switch {
	case agreed.Supports(capability.Sideband64k):
		return sideband.NewDemuxer(sideband.Sideband64k, response)
	case agreed.Supports(capability.Sideband):
		return sideband.NewDemuxer(sideband.Sideband, response)
	}
	return response
}

func (r *Repo) refsPath() string { return filepath.Join(r.dir, "refs.json") }

// saveRefs writes all refs at once, after their objects, so a reader never sees half a fetch.
func (r *Repo) saveRefs(all refs) error {
	if saved := r.savedRefs(); saved != nil && maps.Equal(saved, all) {
		return nil
	}
	text := map[string]string{}
	for name, hash := range all {
		text[name] = hash.String()
	}
	content, _ := json.Marshal(text) // Strings always encode.
	return hostos.WriteFile(r.refsPath(), content, 0o600, r.dir)
}

// savedRefs returns nil if no fetch has left any.
func (r *Repo) savedRefs() refs {
	var text map[string]string
	if content, err := os.ReadFile(r.refsPath()); err != nil || json.Unmarshal(content, &text) != nil {
		return nil
	}
	all := refs{}
	for name, hash := range text {
		all[name] = plumbing.NewHash(hash)
	}
	return all
}

// downloadWithin gives up when ctx ends or the remote does not answer. go-git cannot interrupt an
// SSH handshake, so that download is left behind, to end with its connection.
func (r *Repo) downloadWithin(ctx context.Context, afresh bool) (refs, error) {
	ctx, expire := context.WithTimeout(ctx, r.http.Timeout)
	defer expire()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(r.http.Connect, func() { cancel(fmt.Errorf("no answer within %v", r.http.Connect)) })
	defer silence.Stop()
	var fetched refs
	done := make(chan error, 1)
	go func() {
		var err error
		fetched, err = r.download(ctx, afresh, func() { silence.Stop() })
		done <- err
	}()
	select {
	case err := <-done:
		return fetched, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (r *Repo) connect() (transport.UploadPackSession, error) {
	endpoint := r.endpoint // a copy, since a redirect changes it
	switch endpoint.Protocol {
	case "file":
		return gitfile.DefaultClient.NewUploadPackSession(&endpoint, nil)
	case "git":
		return gitplain.DefaultClient.NewUploadPackSession(&endpoint, nil)
	case "ssh":
		auth, err := r.sshAuth()
		if err != nil {
			return nil, err
		}
		return gitssh.DefaultClient.NewUploadPackSession(&endpoint, auth)
	}
	var auth transport.AuthMethod
	if user, password := cmp.Or(endpoint.User, r.remote.User), cmp.Or(endpoint.Password, r.remote.Password); user != "" {
		if endpoint.Protocol == "http" && !r.remote.Cleartext {
			return nil, errors.New("credentials are not sent over plain HTTP unless insecure_auth is set")
		}
		auth = &githttp.BasicAuth{Username: user, Password: password}
	}
	endpoint.User, endpoint.Password = "", "" // go-git quotes the endpoint in errors.
	unverified := ""
	if !r.remote.SSLVerify {
		unverified = endpoint.String()
	}
	client, err := r.http.Client(unverified)
	if err != nil {
		return nil, err
	}
	return githttp.NewClient(client).NewUploadPackSession(&endpoint, auth)
}

// sshAuth leaves the host's key to go-git, which checks it against known_hosts.
func (r *Repo) sshAuth() (transport.AuthMethod, error) {
	user, key := cmp.Or(r.endpoint.User, r.remote.User, gitssh.DefaultUsername), r.remote.Privkey
	if home, err := os.UserHomeDir(); key == "" && err == nil {
		usual := []string{home + "/.ssh/id_ed25519", home + "/.ssh/id_ecdsa", home + "/.ssh/id_rsa"}
		if i := slices.IndexFunc(usual, func(name string) bool { _, err := os.Stat(name); return err == nil }); i >= 0 {
			key = usual[i]
		}
	}
	if key == "" {
		return nil, errors.New("there is no SSH key: set privkey")
	}
	auth, err := gitssh.NewPublicKeysFromFile(user, key, r.remote.Passphrase)
	if err != nil {
		return nil, fmt.Errorf("privkey %s: %w", key, err)
	}
	return auth, nil
}
