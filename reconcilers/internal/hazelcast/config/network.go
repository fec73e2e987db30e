package config

import (
	"path"
	"strings"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

// The ports of every member.
const (
	ClientPort     = 5701
	MemberPort     = 5702
	RESTPort       = 8081
	DefaultWANPort = 5710
)

const (
	// Folder is where members find the files below.
	Folder = "/data/hazelcast"
	// FileName is that of the configuration.
	FileName = "hazelcast.yaml"
	// KeystoreName is that of the members' key, and of whom they trust as a client.
	KeystoreName = "hazelcast.jks"
	// PeerStoreName is that of whom they trust as a member, of their own cluster or over WAN.
	PeerStoreName = "peers.jks"
	// KeystorePassword protects nothing: it stands beside the keystore.
	KeystorePassword = "hazelcast"

	// ServicePerPodLabel marks the Services from which members learn their public address.
	ServicePerPodLabel = "hazelcast.com/service-per-pod"
)

type network struct {
	Enabled bool              `yaml:"enabled"`
	Join    join              `yaml:"join"`
	Member  socket            `yaml:"member-server-socket-endpoint-config"`
	Client  socket            `yaml:"client-server-socket-endpoint-config"`
	REST    socket            `yaml:"rest-server-socket-endpoint-config"`
	WAN     map[string]socket `yaml:"wan-server-socket-endpoint-config,omitempty"`
}

type join struct {
	AutoDetection Switch    `yaml:"auto-detection"`
	Multicast     Switch    `yaml:"multicast"`
	Kubernetes    discovery `yaml:"kubernetes"`
}

type discovery struct {
	Enabled            bool   `yaml:"enabled"`
	ServiceName        string `yaml:"service-name"`
	ServicePort        int    `yaml:"service-port"`
	ExposeExternally   *bool  `yaml:"expose-externally,omitempty"`
	UseNodeName        bool   `yaml:"use-node-name-as-external-address,omitempty"`
	ServicePerPodLabel string `yaml:"service-per-pod-label-name,omitempty"`
	ServicePerPodValue string `yaml:"service-per-pod-label-value,omitempty"`
}

type socket struct {
	Port       portRange         `yaml:"port"`
	Interfaces *interfaces       `yaml:"interfaces,omitempty"`
	SSL        *ssl              `yaml:"ssl,omitempty"`
	Groups     map[string]Switch `yaml:"endpoint-groups,omitempty"`
}

type portRange struct {
	First         int32 `yaml:"port"`
	Count         int32 `yaml:"port-count"`
	AutoIncrement bool  `yaml:"auto-increment"`
}

type interfaces struct {
	Enabled  bool     `yaml:"enabled"`
	Patterns []string `yaml:"interfaces"`
}

type ssl struct {
	Enabled    bool              `yaml:"enabled"`
	Factory    string            `yaml:"factory-class-name"`
	Properties map[string]string `yaml:"properties"`
}

// WANSockets returns the spec's, or the one that an Enterprise cluster has without any.
// Open source cannot be a WAN target, and the socket would be one more way in.
func WANSockets(spec *v1alpha1.HazelcastSpec) (sockets []v1alpha1.WANSocket, custom bool) {
	if advanced := spec.AdvancedNetwork; advanced != nil && len(advanced.WAN) > 0 {
		return advanced.WAN, true
	}
	if spec.LicenseSecret() == "" {
		return nil, false
	}
	return []v1alpha1.WANSocket{{Name: "default", Port: DefaultWANPort, PortCount: 1}}, false
}

func networkOf(hz *v1alpha1.Hazelcast) network {
	at := func(first, count int32) socket { return socket{Port: portRange{first, count, count > 1}} }
	n := network{
		Enabled: true, Join: join{Kubernetes: discoveryOf(hz)},
		Member: at(MemberPort, 1), Client: at(ClientPort, 1), REST: at(RESTPort, 1), WAN: map[string]socket{},
	}
	// REST has no authentication, so it serves the probes and nothing else.
	n.REST.Groups = map[string]Switch{"HEALTH_CHECK": {true}, "CLUSTER_READ": {false}}

	if advanced := hz.Spec.AdvancedNetwork; advanced != nil {
		n.Member.Interfaces = interfacesOf(advanced.MemberServerSocketEndpointConfig)
		n.Client.Interfaces = interfacesOf(advanced.ClientServerSocketEndpointConfig)
	}
	if security := hz.Spec.TLS; security != nil {
		n.Member.SSL = sslOf(PeerStoreName, v1alpha1.MutualAuthenticationRequired)
		n.Client.SSL = sslOf(KeystoreName, security.MutualAuthentication)
	}
	wan, _ := WANSockets(&hz.Spec)
	for _, s := range wan {
		// It speaks the members' protocol, so it needs their protection.
		protected := at(s.Port, s.PortCount)
		protected.SSL = n.Member.SSL
		n.WAN[s.Name] = protected
	}
	return n
}

func discoveryOf(hz *v1alpha1.Hazelcast) discovery {
	d := discovery{Enabled: true, ServiceName: hz.Name, ServicePort: MemberPort}
	if expose := hz.Spec.ExposeExternally; expose.Smart() {
		d.ServicePerPodLabel, d.ServicePerPodValue = ServicePerPodLabel, "true"
		d.UseNodeName = expose.MemberAccess == v1alpha1.MemberAccessNodePortNodeName
	} else {
		d.ExposeExternally = new(false) // Or members would search for public addresses.
	}
	return d
}

func interfacesOf(s v1alpha1.ServerSocket) *interfaces {
	if len(s.Interfaces) == 0 {
		return nil
	}
	return &interfaces{true, s.Interfaces}
}

func sslOf(trustStore string, mutual v1alpha1.MutualAuthentication) *ssl {
	properties := map[string]string{"protocol": "TLS"}
	for store, file := range map[string]string{"keyStore": KeystoreName, "trustStore": trustStore} {
		properties[store], properties[store+"Password"], properties[store+"Type"] = path.Join(Folder, file), KeystorePassword, "JKS"
	}
	if mutual != v1alpha1.MutualAuthenticationNone {
		properties["mutualAuthentication"] = strings.ToUpper(string(mutual))
	}
	return &ssl{true, "com.hazelcast.nio.ssl.BasicSSLContextFactory", properties}
}
