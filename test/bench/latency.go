package main

import (
	"context"
	"io"
	"net"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
)

// addLatency points a user's kubeconfig at a relay that adds to the time of each round trip.
func (a *arena) addLatency(ctx context.Context, user controlplane.User) error {
	config, err := clientcmd.LoadFromFile(user.Kubeconfig)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	a.onStop(listener.Close)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(user.Config.Host, "https://"))
			if err != nil {
				_ = near.Close()
				continue
			}
			go copyLate(near, far, a.latency/2)
			go copyLate(far, near, a.latency/2)
		}
	}()
	for _, cluster := range config.Clusters {
		cluster.Server = "https://" + listener.Addr().String()
	}
	return clientcmd.WriteToFile(*config, user.Kubeconfig)
}

// copyLate delays each byte by the same time, and takes nothing off the bandwidth.
func copyLate(to io.WriteCloser, from io.Reader, delay time.Duration) {
	type packet struct {
		content []byte
		due     time.Time
	}
	line := make(chan packet, 4096)
	go func() {
		defer to.Close()
		for p := range line {
			<-time.After(time.Until(p.due))
			_, _ = to.Write(p.content) // The other direction notices a connection that has ended.
		}
	}()
	defer close(line)
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if line <- (packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}); err != nil {
			return
		}
	}
}
