package install

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAFamilyIsNotTakenOverWithUnservedObjectsNorGivenUpOverThem(t *testing.T) {
	const named = "ManagementCenter/shop/center"
	names, unserved := []string{"hazelcasts.hazelcast.com"}, []string{named}
	own, foreign := CRDs{Own: names}, CRDs{Foreign: names, IsForeign: true}
	type outcome struct{ serves, fails, names bool }
	for name, test := range map[string]struct {
		survey        Survey
		plain, forced outcome
	}{
		"a first installation":         {Survey{}, outcome{serves: true}, outcome{serves: true}},
		"the operator's":               {Survey{CRDs: foreign}, outcome{}, outcome{serves: true}},
		"the operator's, and unserved": {Survey{CRDs: foreign, Unserved: unserved}, outcome{names: true}, outcome{fails: true, names: true}},
		"only unserved kinds":          {Survey{Unserved: unserved}, outcome{names: true}, outcome{fails: true, names: true}},
		"CRDs replaced from an export": {Survey{CRDs: own, Unserved: unserved, OperatorHasObjects: true}, outcome{names: true}, outcome{fails: true, names: true}},
		"an upgrade":                   {Survey{CRDs: own, Unserved: unserved}, outcome{serves: true, names: true}, outcome{serves: true, names: true}},
	} {
		for force, want := range map[bool]outcome{false: test.plain, true: test.forced} {
			serves, news, err := test.survey.Decide(force)
			assert.Equal(t, want.serves, serves, "%s, force %t", name, force)
			assert.Equal(t, want.fails, err != nil, "%s, force %t", name, force)
			if said := fmt.Sprint(news, err); want.names {
				assert.Contains(t, said, named, name)
			} else {
				assert.NotContains(t, said, named, name)
			}
		}
	}
}

func TestAnObjectIsWhoseStatusWasWrittenLast(t *testing.T) {
	entry := func(manager, subresource string, second int64) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, Subresource: subresource, Time: new(metav1.NewTime(time.Unix(second, 0)))}
	}
	assert.Empty(t, lastStatusWriters([]metav1.ManagedFieldsEntry{entry("kubectl", "", 1)}))
	assert.Equal(t, []string{"b", "d"}, lastStatusWriters([]metav1.ManagedFieldsEntry{
		entry("a", "status", 1), entry("b", "status", 3), entry("c", "status", 2), entry("d", "status", 3), entry("kubectl", "", 4),
	}))
}

func TestAFamilyHasTheGroupsOfItsDomain(t *testing.T) {
	family := Family{Domain: "instaclustr.com"}
	for group, want := range map[string]bool{"instaclustr.com": true, "clusters.instaclustr.com": true, "notinstaclustr.com": false, "": false} {
		assert.Equal(t, want, family.HasGroup(group), group)
	}
}
