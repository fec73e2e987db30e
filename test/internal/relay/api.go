package relay

import (
	"crypto/rand"
	"encoding/pem"
	"net/http"
	"net/http/httptest"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// API is a relay to a Kubernetes API server.
type API struct {
	*Relay
	*Watches
}

// StartAPI relays to the server of config, with its credentials, and writes a
// kubeconfig for the relay to that path. It speaks HTTP/2, as the server does.
func StartAPI(config *rest.Config, kubeconfig string, hooks Hooks) (*API, error) {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	a := &API{Relay: &Relay{hooks: hooks}, Watches: newWatches(transport)}
	handler, err := a.handler(config.Host, a.Watches)
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	a.server = httptest.NewUnstartedServer(requireToken(token, handler))
	a.server.EnableHTTP2, a.server.Config.ErrorLog = true, quiet
	a.server.StartTLS()
	a.URL = a.server.URL

	const name = "relay"
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.server.Certificate().Raw})
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: a.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, kubeconfig)
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

func requireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "the token is wrong", http.StatusUnauthorized)
			return
		}
		request.Header.Del("Authorization")
		next.ServeHTTP(w, request)
	})
}
