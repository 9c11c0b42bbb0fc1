package hostnet

import (
	"cmp"
	"io/fs"
	"net"
	"os"

	"golang.org/x/sys/windows"
)

// Root returns the tree that holds etc/hosts.
func Root() fs.FS {
	system, _ := windows.GetSystemDirectory() // Without it, nothing opens.
	return os.DirFS(system + `\drivers`)
}

// nameOf returns the adapter's description, by which Salt knows it.
func nameOf(link net.Interface) string {
	row := windows.MibIfRow2{InterfaceIndex: uint32(link.Index)}
	_ = windows.GetIfEntry2Ex(windows.MibIfEntryNormalWithoutStatistics, &row) // Its name will do.
	return cmp.Or(windows.UTF16ToString(row.Description[:]), link.Name)
}
