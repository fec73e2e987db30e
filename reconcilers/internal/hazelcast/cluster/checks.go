package cluster

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const operatorAgent = "docker.io/hazelcast/platform-operator-agent"

// checkSupported stalls on fields that would otherwise be passed over.
func (p *pass) checkSupported() error {
	spec := &p.hz.Spec
	code, jet := ptr.Deref(spec.UserCodeDeployment, v1alpha1.UserCodeDeployment{}), ptr.Deref(spec.Jet, v1alpha1.Jet{})
	agent := ptr.Deref(spec.Agent, v1alpha1.Agent{})
	if fields := used(map[string]bool{
		"userCodeDeployment.bucketConfig": code.BucketConfig != nil,
		"jet.bucketConfig":                jet.BucketConfig != nil,
		"persistence.restore":             spec.Persistence != nil && spec.Persistence.Restore != v1alpha1.Restore{},
		// The Platform Operator's CRD has written its defaults into every object that it stored.
		"agent.repository": agent.Repository != "" && agent.Repository != operatorAgent,
		"agent.resources":  agent.Resources != nil && len(agent.Resources.Limits)+len(agent.Resources.Requests) > 0,
	}); fields != "" {
		return lifecycle.Stall(reasonUnsupported, "%s: Lockstep does not run the Platform Operator's sidecar agent", fields)
	}
	if fields := used(map[string]bool{
		"highAvailabilityMode":          spec.HighAvailabilityMode == v1alpha1.HighAvailabilityZone,
		"exposeExternally.memberAccess": spec.ExposeExternally.Smart() && memberServiceType(spec.ExposeExternally) == corev1.ServiceTypeNodePort && spec.ExposeExternally.MemberAccess != v1alpha1.MemberAccessNodePortNodeName,
	}); fields != "" && p.NoNodeDiscovery {
		return lifecycle.Stall(reasonUnsupported, "%s: members would have to read Nodes, which --hazelcast-node-discovery=false forbids", fields)
	}
	return nil
}

func used(fields map[string]bool) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if fields[name] {
			names = append(names, "spec."+name)
		}
	}
	return strings.Join(names, ", ")
}

// Members can join each other only if they agree in their traits, which are
// named after the fields that they come from. Each pod carries its own.
const (
	traitsAnnotation = "lockstep.gitops/traits"
	traitClusterName = "clusterName"
	traitVersion     = "version"
)

var minorVersion = regexp.MustCompile(`^\d+\.\d+\b`)

func traitsOf(spec *v1alpha1.HazelcastSpec) url.Values {
	const partitionCount = "hazelcast.partition.count"
	enterprise := spec.LicenseSecret() != ""
	traits := url.Values{
		traitClusterName:               {spec.ClusterName},
		"licenseKeySecretName":         {strconv.FormatBool(enterprise)},
		"tls":                          {strconv.FormatBool(spec.TLS != nil)},
		"properties." + partitionCount: {cmp.Or(spec.Properties[partitionCount], "271")},
		"serialization.byteOrder":      {cmp.Or(ptr.Deref(spec.Serialization, v1alpha1.Serialization{}).ByteOrder, "BigEndian")},
	}
	// Only Enterprise can roll from one minor version to the next.
	if minor := minorVersion.FindString(spec.Version); minor != "" && !enterprise {
		traits.Set(traitVersion, minor)
	}
	return traits
}

func traitsOfPod(pod *corev1.Pod) url.Values {
	traits, _ := url.ParseQuery(pod.Annotations[traitsAnnotation]) // What cannot be read is not known.
	return traits
}

// checkRollable refuses a spec whose members could not join the running ones.
// It changes nothing, so a member that crashes meanwhile still comes back.
func (p *pass) checkRollable() error {
	if p.hz.Spec.Size() == 0 {
		return nil
	}
	wanted, changed := traitsOf(&p.hz.Spec), map[string]bool{}
	for _, s := range p.pods.where(memberPod.mayHoldData) {
		for name, value := range traitsOfPod(s.pod) {
			changed[name] = changed[name] || wanted.Has(name) && !slices.Equal(value, wanted[name])
		}
	}
	if fields := used(changed); fields != "" {
		return lifecycle.Stall(reasonNeedsFullStop, "%s: members with the new value cannot join the running ones; "+
			"undo it, or set clusterSize to 0 and back, which loses all data that is not persisted", fields)
	}
	return nil
}

// keepVersion puts the running image in place of the spec's, so that all else can go on while
// a new minor version cannot. It reports whether that leaves a spec which can be rolled.
func (p *pass) keepVersion() bool {
	former := p.formerTemplate()
	if former == nil {
		return false
	}
	image := memberContainer(&former.Spec).Image
	name := strings.LastIndex(image, "/") + 1 // The registry before it may have a port.
	repository, version, _ := strings.Cut(image[name:], ":")
	p.hz.Spec.Repository, p.hz.Spec.Version = image[:name]+repository, version
	return minorVersion.MatchString(version) && p.checkRollable() == nil
}
