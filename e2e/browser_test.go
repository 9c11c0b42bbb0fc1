package e2e

import (
	"errors"
	"testing"

	"github.com/brine-fleet/brine/e2e/browser"
)

// newBrowser starts a Chromium that ends with the test, or skips the test if there is none.
func newBrowser(t *testing.T) *browser.Tab {
	t.Helper()
	tab, err := browser.Start(t.Context())
	if errors.Is(err, browser.ErrMissing) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(tab.Close)
	return tab
}
