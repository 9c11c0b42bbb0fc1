package api

import (
	"archive/tar"
	"bytes"
	"errors"
	"mime"
	"net/http"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const genAccept = "key.gen_accept"

// A keyPair is made here, not on the master, so that its private half reaches no job history or event.
type keyPair struct{ public, private string }

func newKeyPair() *keyPair {
	public, private := link.NewKey()
	return &keyPair{public: link.PublicPEM(public), private: string(private)}
}

func showKeys(r *request) error {
	function, keyword := "key.list_all", &data.Map{}
	if id := r.PathValue("id"); id != "" {
		function, keyword = "key.finger", data.MapOf("match", id)
	}
	keys, err := r.callOwn("wheel", function, keyword)
	if err != nil {
		return err
	}
	return r.send(http.StatusOK, r.envelope("return", keys))
}

// makeKey takes credentials in its body, as in Salt, or else a login.
func makeKey(r *request) error {
	fields, err := r.object()
	if err != nil {
		return err
	}
	visitors := r.visitors()
	defer visitors.leave()
	if fields.Has("username") || fields.Has("token") {
		r.caller, err = visitors.admit(fields)
	} else {
		err = r.authenticate(false)
	}
	id, _ := fields.Value("mid").(string)
	if err != nil {
		return err
	} else if id == "" {
		return mistake("mid: want the id of the minion to make a key for")
	}
	made, err := r.callOwn("wheel", genAccept, data.MapOf("id_", id, "force", fields.Value("force")))
	if err != nil {
		return err
	}
	pair, _ := made.(*data.Map)
	if !pair.Has("priv") {
		return fail(http.StatusConflict, "%s has an accepted key; send force=true to replace it", id)
	}
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	add := func(name string, mode int64, content string) error {
		if err := files.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content)), ModTime: time.Now()}); err != nil {
			return err
		}
		_, err := files.Write([]byte(content))
		return err
	}
	if err := errors.Join(add("minion.pub", 0o644, data.Str(pair.Value("pub"))), add("minion.pem", 0o600, data.Str(pair.Value("priv"))), files.Close()); err != nil {
		return err
	}
	r.reply.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "saltkeys-" + id + ".tar"}))
	r.sendBytes(http.StatusOK, "application/x-tar", archive.Bytes())
	return nil
}
