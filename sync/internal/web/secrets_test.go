package web

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const secretValue = "s3cret"

func secretWith(entries map[string]string) map[string][]byte {
	data := map[string][]byte{}
	for key, value := range entries {
		data[key] = []byte(value)
	}
	return data
}

func TestTLSFromSecret(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))

	for name, test := range map[string]struct {
		entries             map[string]string
		trusts, showsItself bool
		wantErr             string
	}{
		"no key of TLS":        {entries: map[string]string{"password": secretValue}},
		"an authority":         {entries: map[string]string{"ca.crt": certificate}, trusts: true},
		"a pair":               {entries: map[string]string{"tls.crt": certificate, "tls.key": key}, showsItself: true},
		"the old keys":         {entries: map[string]string{"caFile": certificate, "certFile": certificate, "keyFile": key}, trusts: true, showsItself: true},
		"a new key goes first": {entries: map[string]string{"ca.crt": certificate, "caFile": secretValue}, trusts: true},
		"a bad authority":      {entries: map[string]string{"ca.crt": secretValue}, wantErr: "failed to parse CA"},
		"a bad key":            {entries: map[string]string{"tls.crt": certificate, "tls.key": secretValue}, wantErr: "certificate and key"},
		"half a pair":          {entries: map[string]string{"tls.key": secretValue}, wantErr: "missing certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := TLSFromSecret(secretWith(test.entries)).Config()
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				assert.NotContains(t, err.Error(), secretValue)
				return
			}
			require.NoError(t, err)
			_, err = server.Certificate().Verify(x509.VerifyOptions{Roots: config.RootCAs})
			assert.Equal(t, test.trusts, err == nil)
			assert.Equal(t, test.showsItself, len(config.Certificates) == 1)
		})
	}
}

func TestProxyFromSecret(t *testing.T) {
	for want, entries := range map[string]map[string]string{
		"http://proxy:3128":     {"address": "http://proxy:3128\n"},
		"https://me:pw@proxy":   {"address": "https://other:x@proxy", "username": "me", "password": "pw"},
		"http://in:line@proxy":  {"address": "http://in:line@proxy", "username": "", "password": "unused"},
		"socks5://me:@proxy:80": {"address": "socks5h://proxy:80", "username": "me"},
	} {
		address, err := ProxyFromSecret(secretWith(entries)).URL()
		require.NoError(t, err, want)
		assert.Equal(t, want, address.String())
	}
	for _, bad := range []string{secretValue, secretValue + "://proxy", "http://me:" + secretValue + "%@proxy", "http:" + secretValue} {
		_, err := Proxy{Address: bad}.URL()
		require.Error(t, err, bad)
		assert.NotContains(t, err.Error(), secretValue)
	}
	none, err := ProxyFromSecret(nil).URL()
	require.NoError(t, err)
	assert.Nil(t, none)
}
