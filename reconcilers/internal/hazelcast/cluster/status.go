package cluster

import (
	"fmt"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

// recordMembers puts the pods and their members in the status.
func (p *pass) recordMembers() {
	status := &p.hz.Status
	status.ClusterSize = int32(len(p.pods))
	status.Selector = p.children.LabelsOf(p.hz).String()
	status.Cluster.ReadyMembers = fmt.Sprintf("%d/%d", p.pods.joined(), p.hz.Spec.Size())
	status.Members = nil
	for _, s := range p.pods {
		status.Members = append(status.Members, s.status())
	}
}

func (m memberPod) status() v1alpha1.MemberStatus {
	status := v1alpha1.MemberStatus{PodName: m.pod.Name, IP: m.pod.Status.PodIP, RestartCount: m.container().RestartCount}
	status.Reason, status.Message = m.whyNotServing()
	if m := m.member; m.Client != nil {
		status.Connected, status.UID, status.Version = true, m.Client.UUID, m.Client.Version
		status.State, status.Master, status.Lite, status.OwnedPartitions = m.State.NodeState, m.State.Master, m.State.Lite, m.State.OwnedPartitions
	}
	return status
}
