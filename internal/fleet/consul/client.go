package consul

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/brine-fleet/brine/internal/engine/config"
)

const (
	probeTimeout = 2 * time.Second // all that a hanging Consul adds to the master's start
	writeTimeout = 10 * time.Second
	listTimeout  = time.Minute

	// Consul takes 512 KiB in a value, and as much in a transaction's JSON, where values are base64.
	chunkSize   = 256 << 10
	maxTxnBytes = 500 << 10
	maxTxnOps   = 64 // newer versions take 128
	opOverhead  = 200
)

// A client reads and writes the keys under one prefix.
type client struct {
	api       *api.Client
	transport *http.Transport
	prefix    string
	query     api.QueryOptions
}

func newClient(cfg config.Consul, prefix string) (*client, error) {
	tlsConfig, err := api.SetupTLSConfig(&api.TLSConfig{CAFile: cfg.CAFile, InsecureSkipVerify: cfg.SkipVerify})
	if err != nil {
		return nil, fmt.Errorf("consul.verify: %w", err)
	}
	c := &client{
		transport: &http.Transport{TLSClientConfig: tlsConfig},
		prefix:    prefix,
		query:     api.QueryOptions{AllowStale: cfg.Consistency == "stale", RequireConsistent: cfg.Consistency == "consistent"},
	}
	c.api, err = api.NewClient(&api.Config{
		Address:    net.JoinHostPort(cfg.Host, strconv.Itoa(cfg.Port)),
		Scheme:     cfg.Scheme,
		Datacenter: cfg.Datacenter,
		Token:      "set by asConfigured", // Without one, the library looks in the environment.
		HttpClient: &http.Client{
			Transport: asConfigured{c.transport, cfg.Token},
			// Following one would hand the token to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("it answered with a redirect") },
		},
	})
	return c, err
}

// asConfigured undoes what the library takes from CONSUL_* variables, which it has no option to ignore.
type asConfigured struct {
	next  http.RoundTripper
	token string
}

func (t asConfigured) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	query := r.URL.Query()
	query.Del("ns")
	query.Del("partition")
	r.URL.RawQuery = query.Encode()
	if r.Header.Del("X-Consul-Token"); t.token != "" {
		r.Header.Set("X-Consul-Token", t.token)
	}
	return t.next.RoundTrip(r)
}

// version returns a text that changes whenever a key does. The answer is small however many there are.
func (c *client) version(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	folders, meta, err := c.api.KV().Keys(c.prefix, "/", c.query.WithContext(ctx))
	if err != nil {
		return "", err
	}
	return fmt.Sprint(meta.LastIndex, folders), nil
}

func (c *client) keys(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	keys, _, err := c.api.KV().Keys(c.prefix, "", c.query.WithContext(ctx))
	return keys, err
}

func (c *client) values(ctx context.Context) (map[string][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	pairs, _, err := c.api.KV().List(c.prefix, c.query.WithContext(ctx))
	values := make(map[string][]byte, len(pairs))
	for _, pair := range pairs {
		values[pair.Key] = pair.Value
	}
	return values, err
}

// A txn is a group of writes that is within Consul's limits.
type txn struct {
	ops   api.TxnOps
	bytes int
}

// add reports whether there was room to set a key or, with a nil value, to delete it.
func (t *txn) add(key string, value []byte) bool {
	size := len(key) + base64.StdEncoding.EncodedLen(len(value)) + opOverhead
	if len(t.ops) == maxTxnOps || t.bytes+size > maxTxnBytes {
		return false
	}
	op := &api.KVTxnOp{Verb: api.KVSet, Key: key, Value: value}
	if value == nil {
		op.Verb = api.KVDelete
	}
	t.ops, t.bytes = append(t.ops, &api.TxnOp{KV: op}), t.bytes+size
	return true
}

func (c *client) commit(ctx context.Context, t txn) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	ok, response, _, err := c.api.Txn().Txn(t.ops, new(api.QueryOptions).WithContext(ctx))
	switch {
	case err != nil || ok:
		return err
	case len(response.Errors) > 0:
		return fmt.Errorf("it refused a write: %s", response.Errors[0].What)
	}
	return errors.New("it refused a write")
}
