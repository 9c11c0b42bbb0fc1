package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/engine/render/cache"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	armorStart = "-----BEGIN PGP MESSAGE-----"
	armorEnd   = "-----END PGP MESSAGE-----"

	gpgTimeout = 30 * time.Second
	// A failure is remembered too, so that one bad value does not run gpg for every minion.
	gpgRetryAfter = 10 * time.Second
)

// Decrypt returns a copy of v in which each PGP message in a string is replaced by its plain text.
// The keys are in the gpg_keydir of opts. An error is safe to log.
func Decrypt(ctx context.Context, opts *data.Map, v data.Value) (data.Value, error) {
	if fn.Withheld(ctx, "gpg") != nil {
		return data.Clone(v), nil // The messages stand in for their texts.
	}
	dir, _ := opts.Value("gpg_keydir").(string)
	configDir, _ := opts.Value("config_dir").(string)
	k := keyring{dir: cmp.Or(dir, filepath.Join(cmp.Or(configDir, config.DefaultDir()), "gpgkeys"))}
	if info, err := os.Stat(filepath.Join(k.dir, "private-keys-v1.d")); err == nil {
		k.changed = info.ModTime().UnixNano()
	}
	defer k.close(ctx)
	return k.decryptValue(ctx, data.Clone(v))
}

// A keyring runs gpg, the only reader of GnuPG's own key formats. It does so in a temporary home of
// links to the real one, so that the agent which gpg starts there is ours alone to stop.
type keyring struct {
	dir     string
	changed int64  // when a secret key was last added or removed
	home    string // "" until gpg is needed
}

type secretKey struct {
	dir        string
	changed    int64
	ciphertext string
}

type secret struct {
	text string
	err  error
	at   time.Time
}

var (
	secrets cache.Cache[secretKey, secret]
	// decrypting makes those who need the same secret at once wait for the first.
	decrypting sync.Mutex
)

func (k *keyring) decryptValue(ctx context.Context, v data.Value) (_ data.Value, err error) {
	switch v := v.(type) {
	case string:
		return k.decryptText(ctx, v)
	case *data.List:
		for i, item := range v.Items {
			if v.Items[i], err = k.decryptValue(ctx, item); err != nil {
				return nil, err
			}
		}
	case *data.Map:
		for key, value := range v.All() {
			if value, err = k.decryptValue(ctx, value); err != nil {
				return nil, err
			}
			v.Set(key, value)
		}
	}
	return v, nil
}

func (k *keyring) decryptText(ctx context.Context, text string) (data.Value, error) {
	if !strings.Contains(text, armorStart) {
		return text, nil
	}
	var plain strings.Builder
	for {
		before, rest, found := strings.Cut(text, armorStart)
		plain.WriteString(before)
		if !found {
			break
		}
		body, after, complete := strings.Cut(rest, armorEnd)
		if !complete {
			return nil, errors.New("cannot decrypt a value: its PGP message has no END line")
		}
		// A message may be written on one line, with \n for its line ends.
		part, err := k.decrypt(ctx, armorStart+strings.ReplaceAll(body, `\n`, "\n")+armorEnd)
		if err != nil {
			return nil, fmt.Errorf("cannot decrypt a value with the keys in %s: %w", k.dir, err)
		}
		plain.WriteString(part)
		text = after
	}
	result := strings.TrimRight(plain.String(), "\n")
	if !utf8.ValidString(result) {
		return []byte(result), nil
	}
	return result, nil
}

func (k *keyring) decrypt(ctx context.Context, ciphertext string) (string, error) {
	key := secretKey{k.dir, k.changed, ciphertext}
	known := func() (secret, bool) {
		s, ok := secrets.Get(key)
		return s, ok && (s.err == nil || time.Since(s.at) < gpgRetryAfter)
	}
	if s, ok := known(); ok {
		return s.text, s.err
	}
	decrypting.Lock()
	defer decrypting.Unlock()
	if s, ok := known(); ok {
		return s.text, s.err
	}
	if err := k.open(); err != nil {
		return "", err
	}
	text, err := k.runGPG(ctx, ciphertext)
	if ctx.Err() == nil {
		secrets.Put(key, secret{text, err, time.Now()}, len(ciphertext)+len(text))
	}
	return text, err
}

func (k *keyring) runGPG(ctx context.Context, ciphertext string) (string, error) {
	result, err := process.Run(ctx, process.Command{
		Args:    []string{"gpg", "--homedir", k.home, "--batch", "--no-tty", "--status-fd", "2", "--skip-verify", "--decrypt"},
		Stdin:   []byte(ciphertext + "\n"),
		Timeout: gpgTimeout,
	})
	// Only gpg's status words are read. Its prose can quote a damaged message.
	switch status := string(result.Stderr); {
	case err != nil:
		return "", err
	case result.ExitCode == 0:
		return string(result.Stdout), nil
	case strings.Contains(status, "[GNUPG:] NO_SECKEY"):
		return "", errors.New("none is its secret key, or that key needs a passphrase")
	case strings.Contains(status, "[GNUPG:] NODATA"), strings.Contains(status, "[GNUPG:] BADARMOR"):
		return "", errors.New("the PGP message is damaged; in YAML, write it as a | block")
	}
	return "", fmt.Errorf("gpg exited with status %d", result.ExitCode)
}

func (k *keyring) open() error {
	if k.home != "" {
		return nil
	}
	dir, err := filepath.Abs(k.dir)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if k.home, err = hostos.MkdirTemp("", "brine-gpg"); err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, "S.") || strings.HasSuffix(name, ".lock") { // Another agent's sockets and locks.
			continue
		}
		if err := os.Symlink(filepath.Join(dir, name), filepath.Join(k.home, name)); err != nil {
			return err
		}
	}
	return nil
}

func (k *keyring) close(ctx context.Context) {
	if k.home == "" {
		return
	}
	// A failure here loses nothing: an agent also ends when its home is removed.
	for _, action := range [][]string{{"--kill", "all"}, {"--remove-socketdir"}} {
		args := append([]string{"gpgconf", "--homedir", k.home}, action...)
		_, _ = process.Run(context.WithoutCancel(ctx), process.Command{Args: args, Timeout: gpgTimeout})
	}
	_ = os.RemoveAll(k.home)
}
