package cluster

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/children"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
)

const (
	containerName = "hazelcast"
	nobody        = 65534
	// gracePeriod outlasts the member's own limit on handing over its data.
	gracePeriod = config.GracefulShutdownSeconds + 30

	openSourceRepository = "docker.io/hazelcast/hazelcast"

	// A change to any of these annotations of the pod template rolls the members.
	configAnnotation    = "hazelcast.com/current-hazelcast-config-forcing-restart-checksum"
	keystoreAnnotation  = "lockstep.gitops/keystore"
	executorsAnnotation = "lockstep.gitops/executors"
	userCodeAnnotation  = "lockstep.gitops/user-code"
	argsAnnotation      = "lockstep.gitops/jvm-args"

	// jsonLogPattern gives each line the fields that it has under the Platform Operator.
	jsonLogPattern     = `{"time":"%date{ISO8601}","level":"%level","threadName":"%threadName","logger":"%logger{36}","msg":"%enc{%m %xEx}{JSON}"}%n`
	logPatternVariable = "LOGGING_PATTERN"
)

func (p *pass) podTemplate(stored configuration, executorsMark string, on platform) corev1.PodTemplateSpec {
	spec := &p.hz.Spec
	selector := p.children.LabelsOf(p.hz)
	scheduling := ptr.Deref(spec.Scheduling, v1alpha1.Scheduling{})
	disks := disksOf(p.hz, p.volume)

	annotations := labels.Merge(spec.Annotations, labels.Set{configAnnotation: stored.checksum, traitsAnnotation: traitsOf(spec).Encode()})
	if spec.TLS != nil {
		annotations[keystoreAnnotation] = stored.keystoreChecksum
	}
	if executorsMark != "" {
		annotations[executorsAnnotation] = executorsMark
	}
	if code := spec.UserCodeDeployment; code != nil && code.TriggerSequence != "" {
		annotations[userCodeAnnotation] = code.TriggerSequence
	}
	// The values stay out of the checksum, against which anyone who sees a pod could guess them.
	if _, secret := splitArgs(spec); len(secret) > 0 {
		annotations[argsAnnotation] = checksum([]byte(strings.Join(secret, " ")))
	}
	if p.volume != standardVolume {
		annotations[dataFolderAnnotation] = p.volume.folder
	}
	if getsDefaultMemory(spec, p.formerTemplate()) {
		spec, annotations[defaultMemoryAnnotation] = withDefaultMemory(spec), defaultMemory
	}

	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels.Merge(spec.Labels, selector), Annotations: annotations},
		Spec: corev1.PodSpec{
			ServiceAccountName:            p.account(),
			ImagePullSecrets:              spec.ImagePullSecrets,
			Affinity:                      scheduling.Affinity,
			Tolerations:                   scheduling.Tolerations,
			NodeSelector:                  scheduling.NodeSelector,
			TopologySpreadConstraints:     spread(scheduling.TopologySpreadConstraints, spec.HighAvailabilityMode, selector),
			TerminationGracePeriodSeconds: new(int64(gracePeriod)),
			// For a Service named hz they would be HZ_ variables, which members read as configuration.
			EnableServiceLinks: new(false),
			SecurityContext:    on.securityContext(),
			Volumes:            disks.volumes,
			Containers:         []corev1.Container{container(spec, disks, on)},
		},
	}
	template.Spec.InitContainers = downloaders(spec, template.Spec.Containers[0])
	template.Spec.Affinity = children.SpreadOverHosts(&template.Spec, &metav1.LabelSelector{MatchLabels: selector})
	return template
}

// formerTemplate is what the members have been made from. It is nil for a new cluster.
func (p *pass) formerTemplate() *corev1.PodTemplateSpec {
	switch {
	case p.set != nil:
		return &p.set.Spec.Template
	case len(p.pods) > 0:
		return &corev1.PodTemplateSpec{ObjectMeta: p.pods[0].pod.ObjectMeta, Spec: p.pods[0].pod.Spec}
	default:
		return nil
	}
}

func container(spec *v1alpha1.HazelcastSpec, disks disks, on platform) corev1.Container {
	repository := spec.Repository
	if repository == openSourceRepository && spec.LicenseSecret() != "" {
		repository += "-enterprise"
	}
	return corev1.Container{
		Name:            containerName,
		Image:           repository + ":" + spec.Version,
		ImagePullPolicy: spec.ImagePullPolicy,
		Env:             environment(spec, disks.classpath, on),
		Resources:       ptr.Deref(spec.Resources, corev1.ResourceRequirements{}),
		VolumeMounts:    disks.mounts,
		Ports: []corev1.ContainerPort{
			{Name: containerName, ContainerPort: config.ClientPort, Protocol: corev1.ProtocolTCP},
			{Name: "member-port", ContainerPort: config.MemberPort, Protocol: corev1.ProtocolTCP},
			{Name: "rest-port", ContainerPort: config.RESTPort, Protocol: corev1.ProtocolTCP},
		},
		LivenessProbe:  probe("node-state", 10),
		ReadinessProbe: probe("ready", 2), // Each step of a roll waits for it.
		SecurityContext: &corev1.SecurityContext{
			ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

func probe(route string, periodSeconds int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/hazelcast/health/" + route, Port: intstr.FromInt32(config.RESTPort)}},
		PeriodSeconds: periodSeconds, TimeoutSeconds: 10, FailureThreshold: 10,
	}
}

func environment(spec *v1alpha1.HazelcastSpec, classpath []string, on platform) []corev1.EnvVar {
	// The user's come first, so that jvm.args can refer to them as $(NAME).
	env := append(slices.Clone(spec.Env),
		corev1.EnvVar{Name: "JAVA_OPTS", Value: strings.Join(javaOptions(spec, on), " ")},
		corev1.EnvVar{Name: "LOGGING_LEVEL", Value: spec.LoggingLevel},
	)
	if !slices.ContainsFunc(spec.Env, func(v corev1.EnvVar) bool { return v.Name == logPatternVariable }) {
		env = append(env, corev1.EnvVar{Name: logPatternVariable, Value: jsonLogPattern})
	}
	if len(classpath) > 0 {
		env = append(env, corev1.EnvVar{Name: "CLASSPATH", Value: strings.Join(classpath, ":")})
	}
	if name := spec.LicenseSecret(); name != "" {
		env = append(env, corev1.EnvVar{Name: "HZ_LICENSEKEY", ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: name}, Key: licenseKey},
		}})
	}
	return env
}

func javaOptions(spec *v1alpha1.HazelcastSpec, on platform) []string {
	jvm := ptr.Deref(spec.JVM, v1alpha1.JVM{})
	options := []string{
		"-Dhazelcast.config=" + path.Join(config.Folder, config.FileName),
		"-XX:+UseContainerSupport",
		"-Dhazelcast.stale.join.prevention.duration.seconds=5",
	}
	memory, gc := ptr.Deref(jvm.Memory, v1alpha1.JVMMemory{}), ptr.Deref(jvm.GC, v1alpha1.JVMGC{})
	share := func(name string, percentage v1alpha1.Percentage) {
		if percentage != "" {
			options = append(options, "-XX:"+name+"RAMPercentage="+string(percentage))
		}
	}
	share("Initial", memory.InitialRAMPercentage)
	share("Min", memory.MinRAMPercentage)
	share("Max", memory.MaxRAMPercentage)
	if gc.Logging {
		options = append(options, "-verbose:gc")
	}
	if gc.Collector != "" {
		options = append(options, "-XX:+Use"+gc.Collector+"GC")
	}
	plain, secret := splitArgs(spec)
	if len(secret) > 0 {
		plain = append(plain, "@"+path.Join(config.Folder, argsFileName))
	}
	return slices.Concat(options, on.javaOptions(), plain)
}

// spread adds the mode's constraint, unless the user has one for that topology.
func spread(own []corev1.TopologySpreadConstraint, mode v1alpha1.HighAvailabilityMode, selector labels.Set) []corev1.TopologySpreadConstraint {
	topology := map[v1alpha1.HighAvailabilityMode]string{
		v1alpha1.HighAvailabilityNode: corev1.LabelHostname,
		v1alpha1.HighAvailabilityZone: corev1.LabelTopologyZone,
	}[mode]
	if topology == "" || slices.ContainsFunc(own, func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == topology }) {
		return own
	}
	return append(slices.Clone(own), corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: topology, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: &metav1.LabelSelector{MatchLabels: selector},
	})
}
