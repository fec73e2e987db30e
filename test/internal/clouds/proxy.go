package clouds

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"maps"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// A proxy tunnels to one server, which is all the hosts.
type proxy struct {
	front, back *httptest.Server
	authority   string
	hosts       map[string]http.HandlerFunc

	mu      sync.Mutex
	refused []string
}

func startProxy(dir string, hosts map[string]http.HandlerFunc) (*proxy, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: slices.Collect(maps.Keys(hosts)), IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	p := &proxy{authority: filepath.Join(dir, "clouds.crt"), hosts: hosts}
	if err := os.WriteFile(p.authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600); err != nil {
		return nil, err
	}
	p.back = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Host = strings.TrimSuffix(r.Host, ":443")
		hosts[r.Host](w, r)
	}))
	p.back.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	p.back.StartTLS()
	p.front = httptest.NewServer(http.HandlerFunc(p.tunnel))
	return p, nil
}

// Env leaves a Go program on Linux no way out but to these clouds, and no metadata service.
func (p *proxy) Env() []string {
	return []string{
		"HTTPS_PROXY=" + p.front.URL, "HTTP_PROXY=" + p.front.URL, "NO_PROXY=", "no_proxy=", "SSL_CERT_FILE=" + p.authority,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CA_BUNDLE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"GCE_METADATA_HOST=" + p.front.Listener.Addr().String(), "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential",
	}
}

// Refused returns the other hosts that were asked for.
func (p *proxy) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

// Close stops the servers.
func (p *proxy) Close() {
	p.front.Close()
	p.back.CloseClientConnections()
	p.back.Close()
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect || p.hosts[strings.TrimSuffix(r.Host, ":443")] == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.refused = append(p.refused, r.Host)
		w.WriteHeader(http.StatusForbidden)
		return
	}
	server, err := (&net.Dialer{}).DialContext(r.Context(), "tcp", p.back.Listener.Addr().String())
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	// Either side ends the tunnel by hanging up.
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	_, _ = io.Copy(client, server)
}
