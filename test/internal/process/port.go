package process

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
)

// Ports come from below the kernel's ephemeral range, where no outgoing
// connection can take one before the child binds it.
const (
	firstPort    = 20000
	portCount    = 10000
	portAttempts = 100
)

// Port is a TCP port on loopback that is set aside for a child to listen on.
type Port struct {
	Number int
	// claim is the UDP port of the same number. It serves as a machine-wide
	// lock that leaves the TCP port free and that ends with this process.
	claim net.PacketConn
}

// ReservePort returns a free port that no other call, in any process, returns
// until it is released.
func ReservePort(ctx context.Context) (Port, error) {
	var err error
	for range portAttempts {
		var port Port
		if port, err = reserve(ctx, firstPort+rand.IntN(portCount)); err == nil {
			return port, nil
		}
	}
	return Port{}, fmt.Errorf("no free port on loopback: %w", err)
}

func reserve(ctx context.Context, number int) (Port, error) {
	var config net.ListenConfig
	port := Port{Number: number}
	var err error
	if port.claim, err = config.ListenPacket(ctx, "udp", port.Addr()); err != nil {
		return Port{}, err
	}
	// A trial listener would do harm: a concurrent fork holds a copy of it
	// until its exec, possibly past the moment the child wants to bind.
	var dialer net.Dialer
	if conn, err := dialer.DialContext(ctx, "tcp", port.Addr()); err == nil {
		_ = conn.Close()
		port.Release()
		return Port{}, fmt.Errorf("%s is in use", port.Addr())
	}
	return port, nil
}

// Addr returns the port as host:port.
func (p Port) Addr() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(p.Number)) }

// On returns the port on another of this machine's addresses, as host:port.
func (p Port) On(address netip.Addr) string {
	return netip.AddrPortFrom(address, uint16(p.Number)).String()
}

// Release lets others reserve the port.
func (p Port) Release() { _ = p.claim.Close() }
