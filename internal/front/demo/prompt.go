package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/term"

	"github.com/brine-fleet/brine/internal/front/sandbox"
)

const invitation = `
Your turn. Each line runs in a new shell, salt-call is web1's, and cmd.run acts on this machine, as you. Try:
  salt 'web*' grains.item os role
  salt -C 'G@os:Debian or cache*' --preview-target
  salt-run manage.last_seen
Leave with exit or Ctrl-D; that stops the fleet and removes its folder.`

// prompt runs the user's commands against the fleet.
func prompt(ctx context.Context, fleet *sandbox.Fleet) error {
	fmt.Println(invitation)
	// From here on, Ctrl-C is for the command that is running.
	signal.Reset(os.Interrupt)
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)

	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{lineClearer{os.Stdin}, os.Stdout}, "brine> ")
	for {
		line, err := readLine(ctx, terminal)
		switch line = strings.TrimSpace(line); {
		case errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) || line == "exit" || line == "quit":
			return nil
		case err != nil:
			return err
		}
		if line == "help" {
			fmt.Println(invitation)
			continue
		}
		command := shell(ctx, fleet, line)
		command.Stdin = os.Stdin
		if err := command.Run(); err != nil {
			fmt.Printf("[%v]\n", err)
		}
	}
}

// A lineClearer makes Ctrl-C drop the line, as in a shell. The terminal would take it for the end of input.
type lineClearer struct{ io.Reader }

func (r lineClearer) Read(p []byte) (int, error) {
	const ctrlC, ctrlU = 0x03, 0x15
	n, err := r.Reader.Read(p)
	for i := range p[:n] {
		if p[i] == ctrlC {
			p[i] = ctrlU
		}
	}
	return n, err
}

func readLine(ctx context.Context, terminal *term.Terminal) (string, error) {
	fd := int(os.Stdin.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, cooked) //nolint:errcheck // A terminal that has gone needs no restoring.
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = terminal.SetSize(width, height) // ReadLine meets the same fault.
	}
	type input struct {
		line string
		err  error
	}
	typed := make(chan input, 1)
	go func() { // A read cannot be cancelled, so this ends with the process if ctx ends first.
		line, err := terminal.ReadLine()
		typed <- input{line, err}
	}()
	select {
	case got := <-typed:
		return got.line, got.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
