package alert

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const (
	// spoolDelay is how long a message waits before it is stored, so that one which goes at once costs no request.
	spoolDelay = time.Second
	// spoolKey has the format's version in its name.
	spoolKey = "messages.v1.json.gz"
	// maxSpooled bounds the JSON of one destination's messages.
	maxSpooled = 32 << 20
)

// secretOwners has, for each destination, the object with which its Secret goes, or nil.
type secretOwners map[types.NamespacedName]*metav1apply.OwnerReferenceApplyConfiguration

// A spool keeps an outbox's waiting messages across a restart, in a Secret for each destination.
// That is in the destination's namespace, whose users could send it anything anyway. It is a
// Runnable of the leader's.
type spool struct {
	outbox *outbox
	api    client.Reader
	writer client.Writer
	shard  kube.Shard
	// destinations lists all that there are.
	destinations func(context.Context) (secretOwners, error)
	// flush, if set, puts into the outbox what is still on its way there.
	flush func(context.Context)

	// unread are the destinations whose Secrets an earlier leader may have left. It is nil until they are listed.
	unread sets.Set[types.NamespacedName]
	// stored has what each destination's Secret is known to stand for.
	stored map[types.NamespacedName][]*message
}

// Start implements manager.Runnable.
func (s *spool) Start(ctx context.Context) error {
	s.stored = map[types.NamespacedName][]*message{}
	report := func(err error) {
		if err != nil {
			log.FromContext(ctx).Error(err, "Notifications that wait may not outlast a restart")
		}
	}
	report(s.restore(ctx))
	for retry := (kube.Backoff{}); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-time.After(max(spoolDelay, retry.Pause)):
			if err := s.store(ctx, time.Now().Add(-spoolDelay)); err == nil {
				retry = kube.Backoff{}
			} else if ctx.Err() == nil {
				report(err)
				retry = retry.Next(time.Now(), kube.FirstRetry, kube.MaxRetry)
			}
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if s.flush != nil {
		s.flush(last)
	}
	report(s.store(last, time.Now()))
	return nil
}

func (s *spool) secretOf(to types.NamespacedName) *corev1.Secret {
	sum := sha256.Sum256(fmt.Append(nil, to.Name, "/", s.shard.Selector))
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: to.Namespace, Name: fmt.Sprintf("lockstep-outbox-%x", sum[:6])}}
}

// restore queues the messages of the Secrets that it has not read yet.
func (s *spool) restore(ctx context.Context) (failures error) {
	if s.unread == nil {
		destinations, err := s.destinations(ctx)
		if err != nil {
			return err
		}
		s.unread = sets.KeySet(destinations)
	}
	for to := range s.unread {
		secret := s.secretOf(to)
		err := s.api.Get(ctx, client.ObjectKeyFromObject(secret), secret)
		if client.IgnoreNotFound(err) != nil {
			failures = errors.Join(failures, err)
			continue
		}
		if s.unread.Delete(to); err != nil {
			continue
		}
		messages, err := decodeMessages(secret.Data[spoolKey])
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("the Secret %s: %w", client.ObjectKeyFromObject(secret), err))
		}
		for i := range messages {
			m := &messages[i]
			if s.stored[to] = append(s.stored[to], m); time.Since(m.QueuedAt) > maxAge {
				s.outbox.warn(ctx, to, m, errStale)
			} else {
				s.outbox.add(ctx, to, m)
			}
		}
	}
	return failures
}

// store brings the Secrets in line with the queues that have waited since a time.
func (s *spool) store(ctx context.Context, since time.Time) error {
	failures := s.restore(ctx)
	if s.unread == nil {
		return failures
	}
	waiting := s.outbox.waiting(since)
	for to := range sets.KeySet(waiting).Union(sets.KeySet(s.stored)).Difference(s.unread) {
		if slices.Equal(waiting[to], s.stored[to]) {
			continue
		}
		if err := s.write(ctx, to, waiting[to]); err != nil {
			failures = errors.Join(failures, err)
		} else if s.stored[to] = waiting[to]; waiting[to] == nil {
			delete(s.stored, to)
		}
	}
	return failures
}

func (s *spool) write(ctx context.Context, to types.NamespacedName, messages []*message) error {
	secret := s.secretOf(to)
	destinations, err := s.destinations(ctx)
	if err != nil {
		return err
	}
	owner, exists := destinations[to]
	if len(messages) == 0 || !exists {
		return client.IgnoreNotFound(s.writer.Delete(ctx, secret))
	}
	wanted := corev1apply.Secret(secret.Name, secret.Namespace).WithData(map[string][]byte{spoolKey: encodeMessages(messages)})
	if owner != nil {
		wanted.WithOwnerReferences(owner)
	}
	return s.writer.Apply(ctx, wanted, client.FieldOwner("lockstep"), client.ForceOwnership)
}

// encodeMessages leaves out the oldest messages, if a Secret cannot hold them all.
func encodeMessages(messages []*message) []byte {
	for ; ; messages = messages[len(messages)/4+1:] {
		// Neither fails: a message came from JSON or is made of text, and the target is in memory.
		text, _ := json.Marshal(messages)
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(text)
		if _ = packer.Close(); packed.Len() <= corev1.MaxSecretSize && len(text) <= maxSpooled {
			return packed.Bytes()
		}
	}
}

func decodeMessages(packed []byte) (messages []message, _ error) {
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(text, maxSpooled)).Decode(&messages)
	}
	return messages, err
}
