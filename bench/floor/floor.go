// Package floor is the least that a job can cost: length-prefixed frames on mutual TLS, with
// nothing decoded and nothing stored.
package floor

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	jobSize   = 128
	replySize = 256
)

func tlsConfig() (*tls.Config, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true, // As in Brine, a key is proved and there is no chain.
		SessionTicketsDisabled: true,
	}, err
}

func frame(size int) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(size)), make([]byte, size)...)
}

func readFrame(conn io.Reader, buf []byte) error {
	if _, err := io.ReadFull(conn, buf[:4]); err != nil {
		return err
	}
	_, err := io.ReadFull(conn, buf[:min(len(buf), int(binary.BigEndian.Uint32(buf)))])
	return err
}

// Serve takes count connections. Then for each line of requests it sends every one a job, and
// writes a line to answers when all have replied. It writes one when all have connected, too.
func Serve(address string, count int, requests io.Reader, answers io.Writer) error {
	config, err := tlsConfig()
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", address, config)
	if err != nil {
		return err
	}
	defer listener.Close()
	fmt.Fprintln(answers, "listening")

	var awaited sync.WaitGroup
	conns := make([]net.Conn, count)
	awaited.Add(count)
	for i := range conns {
		if conns[i], err = listener.Accept(); err != nil {
			return err
		}
		go func() {
			for buf := make([]byte, replySize); readFrame(conns[i], buf) == nil; {
				awaited.Done()
			}
		}()
	}
	job := frame(jobSize)
	for lines := bufio.NewScanner(requests); ; {
		awaited.Wait()
		if fmt.Fprintln(answers, "done"); !lines.Scan() {
			return lines.Err()
		}
		awaited.Add(count)
		for _, conn := range conns {
			if _, err := conn.Write(job); err != nil {
				return err
			}
		}
	}
}

// Connect holds count connections. Each sends a reply when it opens, and one for every job.
func Connect(ctx context.Context, address string, count int) error {
	config, err := tlsConfig()
	if err != nil {
		return err
	}
	reply := frame(replySize)
	var all errgroup.Group
	for range count {
		all.Go(func() error {
			conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
			for buf := make([]byte, jobSize); err == nil; {
				if _, err = conn.Write(reply); err == nil {
					err = readFrame(conn, buf)
				}
			}
			return err
		})
	}
	return all.Wait()
}
