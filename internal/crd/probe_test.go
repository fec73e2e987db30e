package crd

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAnObjectGoesWithACRDThatIsTerminatingOrWasMadeAgain(t *testing.T) {
	deleted := metav1.NewTime(time.Unix(1000, 0))
	before, after := metav1.NewTime(time.Unix(900, 0)), metav1.NewTime(time.Unix(1100, 0))
	for name, test := range map[string]struct {
		definition metav1.ObjectMeta
		want       bool
	}{
		"in use":                     {metav1.ObjectMeta{CreationTimestamp: before}, false},
		"made in the same second":    {metav1.ObjectMeta{CreationTimestamp: deleted}, false},
		"terminating":                {metav1.ObjectMeta{CreationTimestamp: before, DeletionTimestamp: &deleted}, true},
		"deleted after the object":   {metav1.ObjectMeta{CreationTimestamp: before, DeletionTimestamp: &after}, true},
		"forced away and made again": {metav1.ObjectMeta{CreationTimestamp: after}, true},
	} {
		assert.Equal(t, test.want, wasDeleted(&test.definition, &metav1.ObjectMeta{DeletionTimestamp: &deleted}), name)
	}
}
