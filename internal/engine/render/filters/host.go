package filters

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// These filters look at the machine that renders, which for pillar is the master.
func hostFilters() []definition {
	all := []definition{
		{"which", function("cmd.which")},
		{"file_hashsum", function("file.get_hash")},
		{"http_query", function("http.query")},
		define("get_uid(user=None)", userID),
		define("is_empty(filename)", func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && info.Size() == 0
		}),
		define("is_text_file(fp_, blocksize=512)", isTextFile),
		define("is_bin_file(path)", isBinaryFile),
		define("list_files(directory)", listFiles),
		define("dns_check(addr, port, safe=False, ipv6=None)", checkDNS),
	}
	for i, d := range all {
		what := "the filter " + d.name
		all[i].run = func(c *jinja.Context, a jinja.Args) (jinja.Value, error) {
			if err := fn.Withheld(c.Ctx, what); err != nil {
				return nil, err
			}
			return d.run(c, a)
		}
	}
	return all
}

func userID(name data.Value) (data.Value, error) {
	if name == nil {
		return os.Geteuid(), nil
	}
	account, err := process.LookupAccount(data.Str(name), "")
	if errors.Is(err, process.ErrUnknownUser) || name == "" {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return int(account.UID), nil
}

// head returns the start of a regular file. Opening anything else could block.
func head(path string, size int) (string, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(min(size, 1<<20))))
	return string(start), err == nil
}

// mostlyASCII is Salt's guess at text: no NUL, and at most three characters in ten that are odd.
func mostlyASCII(text string) bool {
	odd := 0
	for _, r := range text {
		if (r < ' ' || r > '~') && !strings.ContainsRune("\n\r\t\f\b", r) {
			odd++
		}
	}
	return !strings.Contains(text, "\x00") && odd*10 <= utf8.RuneCountInString(text)*3
}

func isTextFile(path string, size int) bool {
	start, ok := head(path, size)
	return ok && (mostlyASCII(start) || (utf8.ValidString(start) && !strings.Contains(start, "\x00")))
}

func isBinaryFile(path string) bool {
	start, ok := head(path, 2048)
	return ok && (!utf8.ValidString(start) || !mostlyASCII(start))
}

// listFiles returns a folder and all that is below it, passing over what cannot be read.
func listFiles(c *jinja.Context, dir string) (data.Value, error) {
	found := data.ListOf(dir)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, unreadable error) error {
		if name != "." && unreadable == nil {
			found.Items = append(found.Items, filepath.Join(dir, name))
		}
		return errors.Join(c.Ctx.Err(), c.Reserve(1))
	})
	return found, err
}

// checkDNS returns the first address of a name that answers on a port, or else its first address.
func checkDNS(c *jinja.Context, name string, port data.Value, _ bool, ipv6 data.Value) (data.Value, error) {
	number, err := strconv.ParseUint(data.Str(port), 10, 16)
	if err != nil {
		return nil, misuse("the port is not a number from 0 to 65535")
	}
	network := "ip"
	if ipv6 == false {
		network = "ip4"
	}
	addrs, err := net.DefaultResolver.LookupNetIP(c.Ctx, network, name)
	if err != nil {
		return nil, err
	}
	if only6 := slices.DeleteFunc(slices.Clone(addrs), func(a netip.Addr) bool { return a.Unmap().Is4() }); ipv6 == true && len(only6) > 0 {
		addrs = only6
	}
	dialer := net.Dialer{Timeout: 2 * time.Second}
	answers := func(addr netip.Addr) bool {
		conn, err := dialer.DialContext(c.Ctx, "tcp", netip.AddrPortFrom(addr, uint16(number)).String())
		return err == nil && conn.Close() == nil
	}
	return bracket(addrs[max(0, slices.IndexFunc(addrs, answers))].Unmap().String()), nil
}
