package cluster

import (
	"fmt"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

// describe puts the pods and their members in the status.
func (p *pass) describe() {
	status := &p.hz.Status
	status.ClusterSize = int32(len(p.roster))
	status.Selector = p.children.LabelsOf(p.hz).String()
	status.Cluster.ReadyMembers = fmt.Sprintf("%d/%d", p.roster.joined(), p.hz.Spec.Size())
	status.Members = nil
	for _, s := range p.roster {
		status.Members = append(status.Members, s.status())
	}
}

func (s seat) status() v1alpha1.MemberStatus {
	status := v1alpha1.MemberStatus{PodName: s.pod.Name, IP: s.pod.Status.PodIP, RestartCount: s.container().RestartCount}
	status.Reason, status.Message = s.trouble()
	if m := s.member; m.Client != nil {
		status.Connected, status.UID, status.Version = true, m.Client.UUID, m.Client.Version
		status.State, status.Master, status.Lite, status.OwnedPartitions = m.State.NodeState, m.State.Master, m.State.Lite, m.State.OwnedPartitions
	}
	return status
}
