package wan

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	probeTimeout = 2 * time.Second
	// probeTTL lets all the maps of a WanReplication share one attempt.
	probeTTL = 2 * time.Second
	// maxProbed is how many of a WanReplication's endpoints are tried.
	maxProbed = 16
)

// prober tries whether endpoints accept a TCP connection. It sends and reads nothing.
type prober struct {
	dialer net.Dialer
	recent *cache.Expiring
}

func newProber() *prober {
	return &prober{dialer: net.Dialer{Timeout: probeTimeout, Control: refuseLinkLocal}, recent: cache.NewExpiring()}
}

// anyAccepts takes endpoints as host:port, separated by commas.
func (p *prober) anyAccepts(ctx context.Context, endpoints string) bool {
	cached, _ := p.recent.Get(endpoints)
	if accepted, ok := cached.(bool); ok {
		return accepted
	}
	var accepted atomic.Bool
	var trying sync.WaitGroup
	all := strings.Split(endpoints, ",")
	for _, endpoint := range all[:min(len(all), maxProbed)] {
		trying.Go(func() {
			if conn, err := p.dialer.DialContext(ctx, "tcp", endpoint); err == nil {
				accepted.Store(true)
				conn.Close()
			}
		})
	}
	trying.Wait()
	p.recent.Set(endpoints, accepted.Load(), probeTTL)
	return accepted.Load()
}

// refuseLinkLocal keeps a spec from pointing Lockstep at the services of its own node.
func refuseLinkLocal(_, address string, _ syscall.RawConn) error {
	if to, err := netip.ParseAddrPort(address); err != nil || to.Addr().Unmap().IsLinkLocalUnicast() {
		return errors.New("no other cluster has such an address")
	}
	return nil
}
