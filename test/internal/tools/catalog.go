package tools

import (
	"fmt"
	"slices"
)

// Tool is a program that the project's tests or checks run.
type Tool struct {
	Name string
	// Version is what gets installed if the program is not on PATH.
	Version string
	// versionArgs is set for a tool whose results depend on its version: a
	// program on PATH counts only if it prints Version when run with these.
	versionArgs []string
	// condaSpec names the conda-forge package that holds the program.
	condaSpec string
	// release locates the makers' own build, if they publish one.
	release func(platform) (asset, bool)
	// debian locates the program in a Debian package.
	debian *debianProgram
}

const (
	kubernetesVersion = "1.34.3"
	etcdVersion       = "3.6.5"
	giteaVersion      = "1.25.5"
	kustomizeVersion  = "5.8.1"
	helmVersion       = "4.2.0"
	cosignVersion     = "3.0.4"
	sopsVersion       = "3.13.1"
	vaultVersion      = "2.0.1"
	golangciVersion   = "2.12.2"
	javaVersion       = "17"
	mavenVersion      = "3.9"
	curlVersion       = "8"
)

// The tools that a [Box] can provide.
var (
	Etcd = Tool{
		Name: "etcd", Version: etcdVersion, release: etcdRelease,
		// conda-forge lags behind etcd's releases; the control plane copes with 3.4.
		condaSpec: "etcd>=3.4",
	}
	APIServer         = kubernetesTool("kube-apiserver", "kubernetes-server")
	ControllerManager = kubernetesTool("kube-controller-manager", "kubernetes-server")
	Kubectl           = kubernetesTool("kubectl", "kubernetes-client")
	Gitea             = Tool{
		Name: "gitea", Version: giteaVersion, release: giteaRelease,
		condaSpec: "gitea=" + giteaVersion,
	}
	Kustomize = Tool{
		Name: "kustomize", Version: kustomizeVersion, release: kustomizeRelease,
		condaSpec: "kustomize=" + kustomizeVersion, versionArgs: []string{"version"},
	}
	Helm = Tool{
		Name: "helm", Version: helmVersion, release: helmRelease,
		condaSpec: "kubernetes-helm=" + helmVersion, versionArgs: []string{"version"},
	}
	Cosign = Tool{
		Name: "cosign", Version: cosignVersion, release: cosignRelease,
		condaSpec: "cosign=" + cosignVersion, versionArgs: []string{"version"},
	}
	GolangCILint = Tool{
		Name: "golangci-lint", Version: golangciVersion, release: golangciRelease,
		condaSpec: "golangci-lint=" + golangciVersion, versionArgs: []string{"--version"},
	}
	SOPS  = Tool{Name: "sops", Version: sopsVersion, condaSpec: "go-sops=" + sopsVersion, versionArgs: []string{"--version", "--disable-version-check"}}
	Vault = Tool{Name: "vault", Version: vaultVersion, condaSpec: "vault=" + vaultVersion}
	Java  = javaTool("java")
	Javac = javaTool("javac")
	Jlink = javaTool("jlink")
	Maven = Tool{Name: "mvn", Version: mavenVersion, condaSpec: "maven=" + mavenVersion}
	Curl  = Tool{Name: "curl", Version: curlVersion, condaSpec: "curl=" + curlVersion}
)

// Essential returns the tools that a local cluster and forge need.
func Essential() []Tool { return []Tool{Etcd, APIServer, ControllerManager, Kubectl, Gitea} }

// All returns every known tool.
func All() []Tool {
	return slices.Concat(Essential(), ForNode(), []Tool{Kustomize, Helm, Cosign, SOPS, Vault, GolangCILint, Java, Javac, Jlink, Maven, Curl})
}

func javaTool(name string) Tool {
	return Tool{Name: name, Version: javaVersion, condaSpec: "openjdk=" + javaVersion}
}

type platform struct{ os, arch string }

func kubernetesTool(name, condaPackage string) Tool {
	return Tool{
		Name: name, Version: kubernetesVersion, condaSpec: condaPackage + "=" + kubernetesVersion,
		release: func(p platform) (asset, bool) {
			url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/%s/%s/%s", kubernetesVersion, p.os, p.arch, name)
			// The servers are published for Linux only.
			return asset{url: url, checksumURL: url + ".sha256"}, p.os == "linux" || name == "kubectl"
		},
	}
}

func etcdRelease(p platform) (asset, bool) {
	base := "https://github.com/etcd-io/etcd/releases/download/v" + etcdVersion + "/"
	folder := fmt.Sprintf("etcd-v%s-%s-%s", etcdVersion, p.os, p.arch)
	extension := ".zip"
	if p.os == "linux" {
		extension = ".tar.gz"
	}
	return asset{url: base + folder + extension, checksumURL: base + "SHA256SUMS", member: folder + "/etcd"}, true
}

func giteaRelease(p platform) (asset, bool) {
	system := p.os
	if system == "darwin" {
		system = "darwin-10.12"
	}
	url := fmt.Sprintf("https://dl.gitea.com/gitea/%[1]s/gitea-%[1]s-%s-%s", giteaVersion, system, p.arch)
	return asset{url: url, checksumURL: url + ".sha256"}, true
}

func kustomizeRelease(p platform) (asset, bool) {
	base := "https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize/v" + kustomizeVersion + "/"
	archive := fmt.Sprintf("kustomize_v%s_%s_%s.tar.gz", kustomizeVersion, p.os, p.arch)
	return asset{url: base + archive, checksumURL: base + "checksums.txt", member: "kustomize"}, true
}

func helmRelease(p platform) (asset, bool) {
	folder := p.os + "-" + p.arch
	url := fmt.Sprintf("https://get.helm.sh/helm-v%s-%s.tar.gz", helmVersion, folder)
	return asset{url: url, checksumURL: url + ".sha256sum", member: folder + "/helm"}, true
}

func cosignRelease(p platform) (asset, bool) {
	base := "https://github.com/sigstore/cosign/releases/download/v" + cosignVersion + "/"
	return asset{url: base + "cosign-" + p.os + "-" + p.arch, checksumURL: base + "cosign_checksums.txt"}, true
}

func golangciRelease(p platform) (asset, bool) {
	base := "https://github.com/golangci/golangci-lint/releases/download/v" + golangciVersion + "/"
	stem := "golangci-lint-" + golangciVersion
	folder := fmt.Sprintf("%s-%s-%s", stem, p.os, p.arch)
	return asset{url: base + folder + ".tar.gz", checksumURL: base + stem + "-checksums.txt", member: folder + "/golangci-lint"}, true
}
