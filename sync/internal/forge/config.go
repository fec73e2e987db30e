package forge

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/http"
	"sync"
	"time"

	utilcache "k8s.io/apimachinery/pkg/util/cache"
)

// Config says how to reach a repository. No constructor makes a request.
type Config struct {
	// Address is the repository's clone or browser URL.
	Address    string
	Credential Credential
	Transport  http.RoundTripper
	// Timeout bounds each request.
	Timeout     time.Duration
	RateLimiter RateLimiter
	// Cache belongs to one credential on one forge.
	Cache *Cache
}

// Credential holds what a Secret offers. Each forge takes what it can use.
type Credential struct {
	Token, Username, Password string
	App                       App
}

// token returns the credential of a forge that takes nothing but tokens.
func (c Credential) token() (string, error) {
	if token := cmp.Or(c.Token, c.Password); token != "" {
		return token, nil
	}
	return "", errors.New("spec.secretRef must name a Secret with the key token or password")
}

func basic(userAndPassword string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userAndPassword))
}

// Cache keeps what saves requests. It is safe for concurrent use, and may be lost
// at any time. The zero value is empty.
type Cache struct {
	// self is how the forge names the credential's user.
	self     cachedValue
	appToken cachedValue
	// pages maps URLs to their last taggedPage.
	pages sync.Map
	// projectIDs has the IDs of GitLab's projects that have moved, by their old paths.
	projectIDs expiringMap[string, string]
	pipelines  expiringMap[statusKey, []pipeline]
}

// expiringMap keeps a bounded number of values, each for a while. The zero value is empty.
type expiringMap[K comparable, V any] struct {
	once    sync.Once
	entries *utilcache.LRUExpireCache
}

func (m *expiringMap[K, V]) lru() *utilcache.LRUExpireCache {
	const maxEntries = 10_000
	m.once.Do(func() { m.entries = utilcache.NewLRUExpireCache(maxEntries) })
	return m.entries
}

func (m *expiringMap[K, V]) get(key K) (V, bool) {
	stored, _ := m.lru().Get(key)
	value, ok := stored.(V)
	return value, ok
}

func (m *expiringMap[K, V]) set(key K, value V, keep time.Duration) { m.lru().Add(key, value, keep) }

// cachedValue is a value that is fetched by one caller at a time, and kept for a while.
type cachedValue struct {
	mu      sync.Mutex
	value   string
	expires time.Time
}

// identityTTL is how long the answer to "who am I" is believed.
const identityTTL = 24 * time.Hour

func (m *cachedValue) get(fetch func() (value string, keep time.Duration, err error)) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Now().Before(m.expires) {
		return m.value, nil
	}
	value, keep, err := fetch()
	if err != nil {
		return "", err
	}
	m.value, m.expires = value, time.Now().Add(keep)
	return value, nil
}

func (m *cachedValue) forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expires = time.Time{}
}
