package tools

import "fmt"

const (
	coreDNSVersion = "1.8.4"
	// debianVersion stands for whatever version the machine's Debian release has.
	debianVersion = "debian"
)

// The tools of a node that runs real pods. They exist for Linux only.
var (
	Scheduler = kubernetesTool("kube-scheduler", "kubernetes-server")
	Kubelet   = kubernetesTool("kubelet", "kubernetes-node")
	KubeProxy = kubernetesTool("kube-proxy", "kubernetes-node")
	CoreDNS   = Tool{Name: "coredns", Version: coreDNSVersion, condaSpec: "coredns=" + coreDNSVersion, release: coreDNSRelease}

	Containerd = debianTool("containerd", debianProgram{pkg: "containerd", path: "usr/bin/containerd"})
	Ctr        = debianTool("ctr", debianProgram{pkg: "containerd", path: "usr/bin/ctr"})
	Crun       = Tool{Name: "crun", Version: "1.27", condaSpec: "crun=1.27", debian: &debianProgram{pkg: "crun", path: "usr/bin/crun"}}
	Busybox    = debianTool("busybox", debianProgram{pkg: "busybox-static", path: "bin/busybox"})
	IP         = debianTool("ip", debianProgram{pkg: "iproute2", path: "bin/ip"})
)

// ForNode returns the tools that a node needs beyond [Essential], with those
// that the others look for by name.
func ForNode() []Tool {
	return []Tool{
		Scheduler, Kubelet, KubeProxy, CoreDNS, Containerd, Ctr, Crun, Busybox, IP,
		debianTool("containerd-shim-runc-v2", debianProgram{pkg: "containerd", path: "usr/bin/containerd-shim-runc-v2"}),
		iptablesTool(""), iptablesTool("-save"), iptablesTool("-restore"),
		networkPlugin("ptp"), networkPlugin("host-local"), networkPlugin("loopback"),
	}
}

func debianTool(name string, program debianProgram) Tool {
	return Tool{Name: name, Version: debianVersion, debian: &program}
}

func iptablesTool(suffix string) Tool {
	return debianTool("iptables"+suffix, debianProgram{
		pkg: "iptables", path: "usr/sbin/iptables-nft" + suffix,
		folders: map[string]string{"XTABLES_LIBDIR": "usr/lib/*/xtables"},
	})
}

func networkPlugin(name string) Tool {
	return debianTool(name, debianProgram{pkg: "containernetworking-plugins", path: "usr/lib/cni/" + name})
}

func coreDNSRelease(p platform) (asset, bool) {
	url := fmt.Sprintf("https://github.com/coredns/coredns/releases/download/v%[1]s/coredns_%[1]s_%s_%s.tgz", coreDNSVersion, p.os, p.arch)
	return asset{url: url, checksumURL: url + ".sha256", member: "coredns"}, true
}
