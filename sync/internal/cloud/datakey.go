package cloud

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/keyservice"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/transport"
)

const (
	dataKeySize = 32
	// maxMasterKeys bounds the requests that one file can cause.
	maxMasterKeys  = 256
	maxFailures    = 3
	requestTimeout = 20 * time.Second
	// dataKeyLife is how long a key service is not asked again for the same file.
	dataKeyLife = 24 * time.Hour
)

// dataKey returns the key of a file's values. It opens no connection if age and PGP keys suffice.
func (k *keyring) dataKey(ctx context.Context, m sops.Metadata) ([]byte, error) {
	masterKeys := slices.Concat(m.KeyGroups...)
	if len(masterKeys) > maxMasterKeys {
		return nil, fmt.Errorf("it is encrypted for more than %d keys", maxMasterKeys)
	}
	if m.ShamirThreshold < 2 {
		m.ShamirThreshold = len(m.KeyGroups) // Too few shares would combine into a wrong key.
	}
	if key := (&keyService{keyring: k}).combine(m); key != nil {
		return key, nil
	}

	hash := sha256.New()
	hash.Write(k.scope[:])
	for _, key := range masterKeys {
		hash.Write(fmt.Appendf(nil, "%q %q", key.ToString(), key.EncryptedDataKey()))
	}
	id := string(hash.Sum(nil))
	cached, _ := k.cloud.dataKeys.Get(id)
	if key, isCached := cached.([]byte); isCached {
		return key, nil
	}
	service := &keyService{keyring: k, ask: func(request *keyservice.DecryptRequest) (string, []byte, error) { return k.askKMS(ctx, request) }}
	key := service.combine(m)
	if key == nil {
		return nil, service.explain(m)
	}
	k.cloud.dataKeys.Add(id, key, dataKeyLife)
	return key, nil
}

// A keyService opens the envelopes of one file for SOPS.
type keyService struct {
	keyservice.UnimplementedKeyServiceServer
	*keyring

	// ask is nil if only age and PGP keys are to be used.
	ask func(*keyservice.DecryptRequest) (name string, part []byte, _ error)
	// opened counts the key groups, and failures are those of ask.
	opened   int
	failures []string
}

// combine returns nil if too few key groups could be opened.
func (s *keyService) combine(m sops.Metadata) []byte {
	key, err := m.GetDataKeyWithKeyServices([]keyservice.KeyServiceClient{keyservice.NewCustomLocalClient(s)}, sops.DefaultDecryptionOrder)
	if err != nil || len(key) != dataKeySize {
		return nil
	}
	return key
}

// Decrypt implements keyservice.KeyServiceServer. SOPS passes no context of its caller.
func (s *keyService) Decrypt(_ context.Context, request *keyservice.DecryptRequest) (_ *keyservice.DecryptResponse, err error) {
	var part []byte
	switch envelope := string(request.GetCiphertext()); {
	case request.GetKey().GetAgeKey() != nil:
		part, err = s.openAge(envelope)
	case request.GetKey().GetPgpKey() != nil:
		part, err = s.openPGP(envelope)
	case s.ask == nil:
		err = errors.ErrUnsupported
	default:
		var name string
		if name, part, err = s.ask(request); err != nil {
			s.failures = append(s.failures, transport.Redact(fmt.Errorf("%.200s: %w", name, outline(err))).Error())
		}
	}
	if err != nil {
		return nil, err
	}
	s.opened++
	return &keyservice.DecryptResponse{Plaintext: part}, nil
}

func (s *keyService) explain(m sops.Metadata) error {
	message := "none of the keys opens it"
	switch {
	case s.opened >= m.ShamirThreshold, s.opened == len(m.KeyGroups):
		return errors.New("its data key is damaged")
	case len(m.KeyGroups) > 1:
		message = fmt.Sprintf("the keys open %d of its key groups, and it needs %d", s.opened, m.ShamirThreshold)
	}
	if s.hint != "" {
		message += " (" + s.hint + ")"
	}
	if len(s.failures) == 0 {
		return errors.New(message)
	}
	return fmt.Errorf("%s: %w: %s", message, kustomize.ErrKeyService, strings.Join(s.failures[:min(len(s.failures), maxFailures)], "; "))
}

// askKMS has a key service open an envelope. The name is that of the master key, for messages.
func (k *keyring) askKMS(ctx context.Context, request *keyservice.DecryptRequest) (name string, part []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	envelope := string(request.GetCiphertext())
	switch key := request.GetKey().GetKeyType().(type) {
	case *keyservice.Key_KmsKey:
		name = key.KmsKey.GetArn()
		part, err = k.askAWS(ctx, key.KmsKey, envelope)
	case *keyservice.Key_AzureKeyvaultKey:
		name = key.AzureKeyvaultKey.GetVaultUrl() + "/keys/" + key.AzureKeyvaultKey.GetName()
		part, err = k.askAzure(ctx, key.AzureKeyvaultKey, envelope)
	case *keyservice.Key_GcpKmsKey:
		name = key.GcpKmsKey.GetResourceId()
		part, err = k.askGCP(ctx, name, envelope)
	case *keyservice.Key_VaultKey:
		name = key.VaultKey.GetVaultAddress() + "/v1/" + key.VaultKey.GetEnginePath() + "/keys/" + key.VaultKey.GetKeyName()
		part, err = k.askVault(ctx, key.VaultKey, envelope)
	default:
		name, err = "hckms", errors.New("the KMS of Huawei Cloud is not supported")
	}
	return name, part, err
}
