package helm

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// listOnce answers a list that is repeated with no write in between. An action asks for the
// history three times before it begins, and each time the API server goes through all Secrets of the
// namespace. It is not safe for concurrent use.
type listOnce struct {
	corev1client.SecretInterface
	bySelector map[string]*corev1.SecretList
}

func (s listOnce) List(ctx context.Context, options metav1.ListOptions) (*corev1.SecretList, error) {
	if s.bySelector[options.LabelSelector] == nil {
		list, err := s.SecretInterface.List(ctx, options)
		if err != nil {
			return nil, err
		}
		s.bySelector[options.LabelSelector] = list
	}
	return s.bySelector[options.LabelSelector].DeepCopy(), nil
}

func (s listOnce) Create(ctx context.Context, secret *corev1.Secret, options metav1.CreateOptions) (*corev1.Secret, error) {
	clear(s.bySelector)
	return s.SecretInterface.Create(ctx, secret, options)
}

func (s listOnce) Update(ctx context.Context, secret *corev1.Secret, options metav1.UpdateOptions) (*corev1.Secret, error) {
	clear(s.bySelector)
	return s.SecretInterface.Update(ctx, secret, options)
}

func (s listOnce) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	clear(s.bySelector)
	return s.SecretInterface.Delete(ctx, name, options)
}
