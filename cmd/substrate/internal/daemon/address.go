package daemon

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// addressFile tells commands on this machine where the daemon of a data directory listens, an address to a line.
// The daemon keeps it locked, so one that a crash left behind sends nobody to whatever took the port.
const addressFile = "address"

// AddressesOf returns where the daemon of a data directory listens, if one is running.
func AddressesOf(data string) []string {
	file, err := os.Open(filepath.Join(data, addressFile))
	if err != nil {
		return nil
	}
	defer file.Close()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
		return nil
	}
	content, err := io.ReadAll(file)
	if err != nil {
		return nil
	}
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
}

// AddressOf returns the first of [AddressesOf].
func AddressOf(data string) (string, bool) {
	if addresses := AddressesOf(data); len(addresses) > 0 {
		return addresses[0], true
	}
	return "", false
}

// SameAddress reports whether what a user typed is a spelling of an address that a daemon announced.
// Connect to the announced one: localhost, for one, may lead elsewhere.
func SameAddress(typed, announced string) bool {
	if path, ok := strings.CutPrefix(typed, "unix:"); ok {
		given, givenErr := os.Stat(path)
		own, ownErr := os.Stat(strings.TrimPrefix(announced, "unix:"))
		return givenErr == nil && ownErr == nil && os.SameFile(given, own)
	}
	host, port, err := net.SplitHostPort(strings.TrimRight(strings.TrimPrefix(typed, "http://"), "/"))
	if host == "localhost" {
		return announced == "http://127.0.0.1:"+port || announced == "http://[::1]:"+port
	}
	return err == nil && announced == "http://"+net.JoinHostPort(host, port)
}

// Addresses returns where the daemon listens, in the form that a client takes.
func (d *Daemon) Addresses() (addresses []string) {
	for _, listener := range d.listeners {
		addresses = append(addresses, ClientAddress(listener))
	}
	return addresses
}

// ClientAddress returns how a client on this machine reaches a listener.
func ClientAddress(listener net.Listener) string {
	tcp, ok := listener.Addr().(*net.TCPAddr)
	switch {
	case !ok:
		return "unix:" + listener.Addr().String()
	case tcp.IP.IsUnspecified():
		return fmt.Sprintf("http://127.0.0.1:%d", tcp.Port)
	}
	return "http://" + tcp.String()
}

// announce writes the address file and locks it. A daemon that cannot, on a full disk say, still serves.
func (d *Daemon) announce() {
	path := filepath.Join(d.Config.Data, addressFile)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		d.closers = append(d.closers, func() error {
			_ = os.Remove(path) // One that stays is not locked.
			return file.Close()
		})
		_, err = file.WriteString(strings.Join(d.Addresses(), "\n") + "\n")
	}
	if err == nil {
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		d.Log.Warn("commands will need --url and --token to reach this daemon", "error", err)
	}
}
