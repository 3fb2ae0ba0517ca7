package process

import (
	"fmt"
	"strconv"
	"syscall"
)

// Port is a loopback port that is kept free for a child to listen on.
type Port struct {
	socket int
	number int
}

// ReservePort binds a socket with SO_REUSEADDR and never listens on it. Linux
// then offers the port to nobody else, yet lets a server that asks for it by
// number listen there, as often as it restarts.
func ReservePort() (*Port, error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("reserve a port: %w", err)
	}
	port := &Port{socket: socket}
	if err := port.bind(); err != nil {
		port.Release()
		return nil, fmt.Errorf("reserve a port: %w", err)
	}
	return port, nil
}

func (p *Port) bind() error {
	if err := syscall.SetsockoptInt(p.socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return err
	}
	if err := syscall.Bind(p.socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return err
	}
	address, err := syscall.Getsockname(p.socket)
	if err != nil {
		return err
	}
	p.number = address.(*syscall.SockaddrInet4).Port
	return nil
}

// Number returns the port as a command line wants it.
func (p *Port) Number() string { return strconv.Itoa(p.number) }

// Address returns host:port.
func (p *Port) Address() string { return "127.0.0.1:" + p.Number() }

// Release ends the reservation. Call it once.
func (p *Port) Release() { _ = syscall.Close(p.socket) }
