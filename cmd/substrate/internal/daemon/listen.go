package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var errInUse = errors.New("is already in use")

// Listen opens HOST:PORT or unix:PATH. Its errors name the flag that gave the address.
func Listen(flag, address string) (listener net.Listener, err error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		listener, err = listenUnix(path)
	} else {
		listener, err = net.Listen("tcp", address)
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s %w; stop what is listening there, or choose another address with %s", address, errInUse, flag)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; %s takes HOST:PORT or unix:PATH", err, flag)
	}
	return listener, nil
}

func listenUnix(path string) (net.Listener, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// Remove only a socket that a crash left behind, never a file or a living daemon's.
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // If it stays, Listen says so.
		}
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	// The engine is another user. The folder decides who may connect, and the token what they may do.
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// listen opens the API's addresses and the gateway's.
func (d *Daemon) listen() (err error) {
	for _, address := range d.Config.Listen {
		listener, err := d.listenAt("--listen", address)
		if err != nil {
			return err
		}
		if listener != nil {
			d.listeners = append(d.listeners, listener)
		}
	}
	if d.Config.Gateway.Listen != "" {
		d.gatewayListener, err = d.listenAt("--gateway", d.Config.Gateway.Listen)
	}
	return err
}

// listenAt returns no listener for a port that is taken, if the API has a socket.
// That is only reported, or the agent could take a port and so keep its own judge from starting.
func (d *Daemon) listenAt(flag, address string) (net.Listener, error) {
	isSocket := func(address string) bool { return strings.HasPrefix(address, "unix:") }
	listener, err := Listen(flag, address)
	if errors.Is(err, errInUse) && !isSocket(address) && slices.ContainsFunc(d.Config.Listen, isSocket) {
		d.Log.Error("a port is taken, so only the other addresses are served; whatever holds it gets any token sent there", "address", address)
		d.takenPorts = append(d.takenPorts, address)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	d.closers = append(d.closers, func() error {
		_ = listener.Close() // Its server has closed it, if that ran.
		return nil
	})
	return listener, nil
}

// CheckPrivate refuses an address that other machines can reach, unless plain HTTP is allowed there.
func CheckPrivate(flag string, addresses []string, allowPlainHTTP bool) error {
	for _, address := range addresses {
		if allowPlainHTTP || strings.HasPrefix(address, "unix:") {
			continue
		}
		tcp, err := net.ResolveTCPAddr("tcp", address)
		if err == nil && !tcp.IP.IsLoopback() { // Listen explains one that is malformed.
			return fmt.Errorf("%s %s would carry tokens and children's words in plain HTTP beyond this machine; "+
				"pass --allow-plain-http if a TLS proxy or a private network protects it, or listen on 127.0.0.1", flag, address)
		}
	}
	return nil
}
