//go:build linux

package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/service"
)

// logoutPatience keeps a master that has gone from holding up the end of a command.
const logoutPatience = 2 * time.Second

// loginFlags choose whom a command acts as.
type loginFlags struct {
	eauth, username, password string
	makeToken                 bool
}

// add leaves alone a letter that is taken, as -a is in salt-key.
func (f *loginFlags) add(flags *pflag.FlagSet) {
	letter := "a"
	if flags.ShorthandLookup(letter) != nil {
		letter = ""
	}
	flags.StringVarP(&f.eauth, "auth", letter, "", "log in through this `back end` of external_auth, and act as that user")
	for _, alias := range []string{"eauth", "external-auth"} {
		flags.StringVar(&f.eauth, alias, "", "")
		_ = flags.MarkHidden(alias) // It has just been added.
	}
	flags.StringVar(&f.username, "username", "", "the `user` to log in as; without it, it is asked for")
	flags.StringVar(&f.password, "password", "", "the `password`, which other local users can see here; without it, it is asked for")
	flags.BoolVarP(&f.makeToken, "make-token", "T", false, "keep the login in ~/.salt_token, for later commands")
}

// signIn puts the token that a command is to use, if any, in its context. The command must call signOut.
func (f *loginFlags) signIn(command *cobra.Command, conn *grpc.ClientConn, cfg *config.Master) (signOut func(), err error) {
	if f.eauth == "" && (f.makeToken || f.username != "" || f.password != "") {
		return nil, usageError(command, "name a back end to log in through, such as --auth=pam")
	}
	ctx, client, path := command.Context(), wire.NewAccessClient(conn), tokenFile(cfg)
	if f.username == "" && f.password == "" && !f.makeToken {
		if token, err := f.savedToken(ctx, client, path); err != nil {
			return nil, err
		} else if token != "" {
			command.SetContext(service.WithToken(ctx, token))
			return func() {}, nil
		} else if f.eauth == "" {
			return func() {}, nil
		}
	}
	request, err := f.credentials()
	if err != nil {
		return nil, err
	}
	grant, err := client.Login(ctx, request)
	if err != nil {
		return nil, err
	}
	ctx = service.WithToken(ctx, grant.GetToken())
	command.SetContext(ctx)
	signOut = func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutPatience)
		defer cancel()
		_, _ = client.Logout(ctx, &wire.Empty{}) // No one has the token, and it expires.
	}
	if !f.makeToken {
		return signOut, nil
	} else if err := saveToken(path, grant.GetToken()); err != nil {
		signOut()
		return nil, fmt.Errorf("cannot keep the token: %w", err)
	}
	return func() {}, nil
}

func tokenFile(cfg *config.Master) string {
	path := cmp.Or(cfg.TokenFile, "~/.salt_token")
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		return filepath.Join(home, rest)
	}
	return path
}

// savedToken returns the token that -T kept, if it still holds. As in Salt, root has no use for it, unless a back end is named.
func (f *loginFlags) savedToken(ctx context.Context, client wire.AccessClient, path string) (string, error) {
	text, err := config.ReadText(path)
	if err != nil {
		return "", nil //nolint:nilerr // Most users have none.
	}
	if f.eauth == "" {
		if own, err := client.Whoami(ctx, &wire.Empty{}); err != nil || own.GetUnlimited() {
			return "", err
		}
	}
	token := strings.TrimSpace(string(text))
	grant, err := client.Whoami(service.WithToken(ctx, token), &wire.Empty{})
	if status.Code(err) == codes.Unauthenticated {
		notify("", "the token in "+path+" has expired or was revoked; --auth with -T makes a new one")
		return "", nil
	} else if err != nil || (f.eauth != "" && f.eauth != grant.GetEauth()) {
		return "", err
	}
	return token, nil
}

// saveToken replaces the file, so that the token is owner-only whatever was there.
func saveToken(path, token string) error {
	if path == "" {
		return errors.New("HOME is not set")
	}
	return statedir.WriteWhole(path, os.Rename, func(out io.Writer) error {
		_, err := io.WriteString(out, token)
		return err
	})
}

func (f *loginFlags) credentials() (request *wire.LoginRequest, err error) {
	user, password := f.username, f.password
	if user == "" {
		user, err = ask("username: ", false)
	}
	if err == nil && password == "" {
		password, err = ask("password: ", true)
	}
	return &wire.LoginRequest{Eauth: wire.Text(f.eauth), User: wire.Text(user), Password: wire.Text(password)}, err
}

// ask reads one line of standard input, and no more, since a later question may need the rest.
func ask(prompt string, secret bool) (string, error) {
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		fmt.Fprint(os.Stderr, prompt)
		if secret {
			return askUnseen(fd)
		}
	}
	var line []byte
	for next := make([]byte, 1); len(line) < bufio.MaxScanTokenSize; line = append(line, next[0]) {
		_, err := io.ReadFull(os.Stdin, next)
		if (errors.Is(err, io.EOF) && len(line) > 0) || (err == nil && next[0] == '\n') {
			break
		} else if err != nil {
			return "", fmt.Errorf("reading the %s%w", prompt, err)
		}
	}
	return strings.TrimSuffix(string(line), "\r"), nil
}

// askUnseen reads without an echo, and turns that on again even after Ctrl-C.
func askUnseen(fd int) (string, error) {
	defer fmt.Fprintln(os.Stderr)
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var typed []byte
	read := make(chan error, 1)
	go func() { // If it is left waiting, the process ends.
		var err error
		typed, err = term.ReadPassword(fd)
		read <- err
	}()
	select {
	case err := <-read:
		return string(typed), err
	case <-interrupted.Done():
		return "", errors.Join(errors.New("stopped"), term.Restore(fd, state))
	}
}
