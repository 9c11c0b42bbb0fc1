package config

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	maxIDBytes = 255
	dnsBudget  = 300 * time.Millisecond
)

// ValidID reports why id cannot name a minion. An id that passes is safe as a file name and
// on a terminal.
func ValidID(id string) error {
	var problem string
	switch {
	case id == "":
		return errors.New("the minion id is empty")
	case len(id) > maxIDBytes:
		return fmt.Errorf("the minion id is longer than %d bytes", maxIDBytes)
	case !utf8.ValidString(id):
		problem = "is not valid UTF-8"
	case strings.ContainsFunc(id, actsOnText):
		problem = "has a control character"
	case strings.ContainsAny(id, `/\`):
		problem = "has a slash"
	case id == "." || id == "..":
		problem = "names a directory"
	case strings.TrimSpace(id) != id:
		problem = "starts or ends with a space"
	default:
		return nil
	}
	return fmt.Errorf("minion id %q %s", id, problem)
}

func actsOnText(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// resolveID takes the id from the id key, else from a minion_id file, else from the host.
func (l *loader) resolveID(m *Minion, inputs *minionInputs, generate func() string) error {
	// Salt keeps the file below root_dir whatever the configuration directory is.
	cache := filepath.Join(m.RootDir, confFolder, "minion_id")
	if m.ID == "" && inputs.CacheID {
		var err error
		if m.ID, err = l.cachedID(cache, filepath.Join(l.dir, "minion_id")); err != nil {
			return err
		}
	}
	if m.ID == "" {
		m.ID = inputs.adjust(generate())
		if inputs.CacheID && ValidID(m.ID) == nil {
			l.cacheID(cache, m.ID)
		}
	}
	_, err := netip.ParseAddr(m.ID)
	if isName := err != nil; isName && !strings.HasSuffix(m.ID, inputs.AppendDomain) && !strings.HasSuffix(m.ID, ".") {
		m.ID += "." + inputs.AppendDomain
	}
	if err := ValidID(m.ID); err != nil {
		return l.badKey("id", err.Error())
	}
	l.opts.Set("id", m.ID)
	return nil
}

// cachedID returns the first id that one of the files holds, or "".
func (l *loader) cachedID(paths ...string) (string, error) {
	for _, path := range paths {
		content, err := l.readFile(path)
		if err == nil {
			err = l.checkOwners()
		}
		if err != nil {
			return "", err
		}
		lines := strings.Split(string(content), "\n")
		at := slices.IndexFunc(lines, isContent)
		if at < 0 {
			continue
		}
		if id := strings.TrimSpace(lines[at]); id != "localhost" {
			if err := ValidID(id); err != nil {
				return "", l.fail(path, at+1, err.Error())
			}
			return id, nil
		}
	}
	return "", nil
}

func (l *loader) cacheID(path, id string) {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = replaceFile(path, []byte(id))
	}
	if err != nil {
		l.warn(path, 0, fmt.Sprintf("cannot save the minion id, so it may change with the host's name: %v", cause(err)))
	}
	l.stamp.renew(path)
}

// adjust applies the options that shape a generated id.
func (in *minionInputs) adjust(id string) string {
	if in.LowercaseID {
		id = strings.ToLower(id)
	}
	if _, err := netip.ParseAddr(id); err == nil || !data.Truthy(in.RemoveDomain) {
		return id
	}
	domain, named := in.RemoveDomain.(string)
	if !named {
		host, _, _ := strings.Cut(id, ".")
		return host
	}
	if cut := len(id) - len(domain) - 1; cut > 0 && strings.EqualFold(id[cut:], "."+domain) {
		return id[:cut]
	}
	return id
}

// hostID is the best name that this host has. It is found once, so a reload never waits for DNS.
var hostID = sync.OnceValue(func() string {
	ctx, cancel := context.WithTimeout(context.Background(), dnsBudget)
	defer cancel()
	host, _ := os.Hostname()
	names := []string{fqdn(ctx, net.DefaultResolver, host), host}
	for _, path := range hostNameFiles() {
		content, _ := os.ReadFile(path)
		names = append(names, ownNames(string(content))...)
	}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil {
			names = append(names, network.IP.String())
		}
	}
	return firstDistinctive(names)
})

type resolver interface {
	LookupHost(ctx context.Context, host string) ([]string, error)
	LookupAddr(ctx context.Context, address string) ([]string, error)
}

// fqdn is Python's socket.getfqdn: the first dotted name of the host's first address.
func fqdn(ctx context.Context, r resolver, host string) string {
	addresses, _ := r.LookupHost(ctx, host)
	if len(addresses) == 0 {
		return host
	}
	names, _ := r.LookupAddr(ctx, addresses[0])
	for _, name := range names {
		if name = strings.TrimSuffix(name, "."); strings.Contains(name, ".") {
			return name
		}
	}
	return host
}

// ownNames returns the names in a hostname file, or those of loopback in a hosts file.
func ownNames(content string) (names []string) {
	for line := range strings.Lines(content) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 1 || (len(words) > 1 && net.ParseIP(words[0]).IsLoopback()) {
			names = append(names, words...)
		}
	}
	return names
}

// firstDistinctive skips the names that every host has.
func firstDistinctive(names []string) string {
	common := []string{"localhost", "ip6-", "ipv6-", "127.", "0.0.0.0", "::1", "fe00::", "fe02::"}
	for _, name := range names {
		startsWith := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if name != "" && !strings.HasSuffix(name, ".ip6.arpa") && !slices.ContainsFunc(common, startsWith) {
			return name
		}
	}
	return "localhost"
}
