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
	if member := m.member; member.Client != nil {
		status.Connected, status.UID, status.Version = true, member.Client.UUID, member.Client.Version
		status.State, status.Master, status.Lite, status.OwnedPartitions = member.State.NodeState, member.State.Master, member.State.Lite, member.State.OwnedPartitions
	}
	return status
}
