// Package hashutil is the hashutil execution module: hashes, signatures and base64 of text.
package hashutil

import (
	"context"
	"encoding/base64"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render/filters"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/digest"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "hashutil.digest", "Return a hash of text, in hexadecimal.", namedDigest)
	fn.Add(r, "hashutil.md5_digest", "Return the MD5 hash of text.", digestWith("md5"))
	fn.Add(r, "hashutil.sha256_digest", "Return the SHA-256 hash of text.", digestWith("sha256"))
	fn.Add(r, "hashutil.sha512_digest", "Return the SHA-512 hash of text.", digestWith("sha512"))
	fn.Add(r, "hashutil.base64_b64encode", "Encode text as one line of base64.", encode)
	fn.Add(r, "hashutil.base64_b64decode", "Decode base64, to text if it is UTF-8.", decode)
	fn.Add(r, "hashutil.hmac_compute", "Return the HMAC-SHA256 of text, in hexadecimal.", sign)
}

type textArgs struct {
	Text string `arg:"instr,required" doc:"the text"`
}

type digestArgs struct {
	Text     string `arg:"instr,required" doc:"the text"`
	Checksum string `arg:"checksum" default:"md5" doc:"the name of the hash"`
}

type signArgs struct {
	Text   string `arg:"string,required" doc:"the text"`
	Secret string `arg:"shared_secret,required" doc:"the key"`
}

func namedDigest(_ context.Context, _ fn.Env, a digestArgs) (data.Value, error) {
	return digest.Hex(a.Checksum, []byte(a.Text))
}

func digestWith(name string) func(context.Context, fn.Env, textArgs) (data.Value, error) {
	return func(_ context.Context, _ fn.Env, a textArgs) (data.Value, error) {
		return digest.Hex(name, []byte(a.Text))
	}
}

func encode(_ context.Context, _ fn.Env, a textArgs) (data.Value, error) {
	return base64.StdEncoding.EncodeToString([]byte(a.Text)), nil
}

func decode(_ context.Context, _ fn.Env, a textArgs) (data.Value, error) {
	return filters.DecodeBase64(a.Text)
}

func sign(_ context.Context, _ fn.Env, a signArgs) (data.Value, error) {
	return filters.HexHMAC(a.Text, a.Secret), nil
}
