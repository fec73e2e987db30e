apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: "{{.Dir}}/volume-plugins"
# Only the node's own network can reach it.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
clusterDNS: ["{{.Address}}"]
clusterDomain: cluster.local
resolvConf: ""
# The machine's cgroups and disks are not the node's to manage.
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: "0%"}
featureGates: {KubeletInUserNamespace: true}
