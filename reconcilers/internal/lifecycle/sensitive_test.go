package lifecycle

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestAnOutlineKeepsOwnWordsAndCounts(t *testing.T) {
	const canary = "zqxj"
	refusal := apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, canary, field.ErrorList{field.Invalid(field.NewPath("spec", "labels").Key(canary), canary, canary)})
	for want, err := range map[string]error{
		"all is well":                          Wait("R", "all is well"),
		"2 members":                            Wait("R", "%d members", 2),
		"port *** of *** is taken " + withheld: Stall("R", "port %d of %q is taken", int32(5701), canary),
		"they answer: *** " + withheld:         Stall("R", "they answer: %v", errors.New(canary)),
		"map: no *** " + withheld:              Stall("R", "map: %v", Stall("R", "no %s", canary)),
		"the API server answers Invalid, spec.labels " + withheld: fmt.Errorf("%s: %w", canary, refusal),
		"Retrying " + withheld: errors.New(canary),
	} {
		verdict, _ := verdictOf(Verdict{}, err)
		assert.Equal(t, want, verdict.outlinedIf(true).Message())
		assert.Equal(t, err.Error(), verdict.outlinedIf(false).Message())
	}
}

func TestMessagesAreWithheldAtAnyDepthOfAStatus(t *testing.T) {
	type part struct{ Name, Message string }
	type status struct {
		Message string
		Members []part
		Maps    map[string]part
		Restore *part
		Backup  *part
	}
	with := func(message string) *status {
		return &status{Message: "verdict", Members: []part{{"a", message}, {"b", ""}}, Maps: map[string]part{"c": {"c", message}}, Restore: &part{"d", message}}
	}
	got := with("zqxj")
	withholdWithin(reflect.ValueOf(got), "verdict")
	assert.Equal(t, with(withheld), got)
}
