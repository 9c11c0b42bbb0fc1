package hosttool

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func TestArgumentsReachTheProgramUntouched(t *testing.T) {
	const text = "$HOME; `id` *"
	if got, err := Read(t.Context(), "echo", text); got != text || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReadFailsOnlyWithoutOutput(t *testing.T) {
	if got, err := Read(t.Context(), "sh", "-c", "echo some; exit 1"); got != "some" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Read(t.Context(), "sh", "-c", "echo why >&2; exit 3"); err == nil || !strings.Contains(err.Error(), "3: why") {
		t.Errorf("got %v, want the status and the reason", err)
	}
}

func TestMissingAndCancelledProgramsAreErrors(t *testing.T) {
	if _, err := Run(t.Context(), "no-such-program"); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, "sleep", "60"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
