package hostnet

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Root returns the tree that holds etc/hosts.
func Root() fs.FS {
	system, _ := windows.GetSystemDirectory() // Without it, nothing opens.
	return os.DirFS(system + `\drivers`)
}

// saltsNames returns the description of each adapter, by which Salt knows it, by its index.
func saltsNames() map[int]string {
	names := map[int]string{}
	size, err := uint32(16<<10), error(windows.ERROR_BUFFER_OVERFLOW)
	var adapter *windows.IpAdapterAddresses
	for errors.Is(err, windows.ERROR_BUFFER_OVERFLOW) {
		adapter = (*windows.IpAdapterAddresses)(unsafe.Pointer(&make([]uint64, size/8+1)[0]))
		err = windows.GetAdaptersAddresses(windows.AF_UNSPEC, 0, 0, adapter, &size)
	}
	for ; err == nil && adapter != nil; adapter = adapter.Next {
		names[int(cmp.Or(adapter.IfIndex, adapter.Ipv6IfIndex))] = windows.UTF16PtrToString(adapter.Description)
	}
	return names
}
