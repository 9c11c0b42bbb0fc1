package minion

import (
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/fleet/link"
)

// remoteFiles returns a master's file server. Large files come over a connection of their own.
func (h *host) remoteFiles(func() (*link.Conn, error), *link.Dialer) files.Source {
	return files.Layers(nil)
}
