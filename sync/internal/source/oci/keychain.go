package oci

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// A Keychain has credentials for registries. The zero value has none.
type Keychain []login

// A login is for the repositories beneath an address, whose host may have wildcards. One with
// no host is for all.
type login struct {
	Address

	credential auth.Credential
}

// dockerLogin is an entry of a Docker configuration.
type dockerLogin struct {
	Username      string `json:"username"`
	Password      string `json:"password"`
	Auth          string `json:"auth"`
	IdentityToken string `json:"identitytoken"`
	RegistryToken string `json:"registrytoken"`
}

// KeychainFromSecret reads a pull Secret's entries, or else a username and a password.
func KeychainFromSecret(data map[string][]byte) (Keychain, error) {
	var config struct {
		Auths map[string]dockerLogin `json:"auths"`
	}
	var err error
	switch username, password := string(data["username"]), string(data["password"]); {
	case data[corev1.DockerConfigJsonKey] != nil:
		err = json.Unmarshal(data[corev1.DockerConfigJsonKey], &config)
	case data[corev1.DockerConfigKey] != nil:
		err = json.Unmarshal(data[corev1.DockerConfigKey], &config.Auths)
	case username != "" && password != "":
		return Keychain{{credential: auth.Credential{Username: username, Password: password}}}, nil
	default:
		return nil, errors.New("it needs the key .dockerconfigjson, or both username and password")
	}
	if err != nil {
		return nil, errors.New("its Docker configuration is not valid JSON of that form") // The cause would quote it.
	}
	var keychain Keychain
	for _, server := range slices.Sorted(maps.Keys(config.Auths)) {
		credential, err := config.Auths[server].credential()
		if err != nil {
			return nil, err
		}
		if address := parseServer(server); address.Host != "" {
			keychain = append(keychain, login{address, credential})
		}
	}
	return keychain, nil
}

// KeychainOfHost has one credential, for all repositories of one registry.
func KeychainOfHost(host string, credential auth.Credential) Keychain {
	return Keychain{{Address{Host: canonicalHost(host)}, credential}}
}

func (l dockerLogin) credential() (auth.Credential, error) {
	c := auth.Credential{Username: l.Username, Password: l.Password, RefreshToken: l.IdentityToken, AccessToken: l.RegistryToken}
	if l.Auth == "" {
		return c, nil
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(l.Auth, "="))
	var isPair bool
	if c.Username, c.Password, isPair = strings.Cut(string(decoded), ":"); err != nil || !isPair {
		return auth.EmptyCredential, errors.New("an 'auth' of its Docker configuration is not base64 of username:password")
	}
	return c, nil
}

// parseServer takes what `docker login` does: a host, or a URL, perhaps with the API's path.
func parseServer(server string) Address {
	if _, rest, hasScheme := strings.Cut(server, "://"); hasScheme {
		server = rest
	}
	host, prefix, _ := strings.Cut(server, "/")
	if api, rest, _ := strings.Cut(prefix, "/"); api == "v1" || api == "v2" {
		prefix = rest
	}
	return Address{canonicalHost(host), strings.Trim(prefix, "/")}
}

// find returns the most specific credential for a repository, and of equals the first.
func (k Keychain) find(repository Address) auth.Credential {
	matching := slices.DeleteFunc(slices.Clone(k), func(l login) bool { return !l.covers(repository) })
	if len(matching) == 0 {
		return auth.EmptyCredential
	}
	return slices.MinFunc(matching, func(a, b login) int {
		if a.Host == "" || b.Host == "" {
			return 0
		}
		return cmp.Or(len(b.Path)-len(a.Path), strings.Count(a.Host, "*")-strings.Count(b.Host, "*"))
	}).credential
}

// covers follows the kubelet, where a wildcard stands for one label of a host's name.
func (l login) covers(repository Address) bool {
	labels := strings.NewReplacer(".", "/", ":", "/:")
	hostMatches, _ := path.Match(labels.Replace(l.Host), labels.Replace(repository.Host))
	return l.Host == "" || (hostMatches || l.Host == repository.Host) && (l.Path == "" || strings.HasPrefix(repository.Path+"/", l.Path+"/"))
}
