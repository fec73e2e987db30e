package akka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
)

const (
	akkaPort  = 8558
	pekkoPort = 7626

	managementPortName = "management"

	queryTimeout    = 3 * time.Second
	maxResponseSize = 1 << 20
)

// These leave out the cause, whose text varies from one poll to the next.
var (
	errNotRunning = errors.New("is not running")
	errNoAnswer   = errors.New("does not answer on its management port")
	errMalformed  = errors.New("answers /cluster/members with something other than members")
)

// management reaches the pod that it is aimed at and nothing else: it uses no
// proxy, follows no redirect, and keeps no connection to an address that may move on.
var management = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A memberView is what a node's management API says of the node and its cluster. It has no
// members until the node has joined.
type memberView struct {
	v1alpha1.Membership

	Self v1alpha1.Address `json:"selfNode"`
	port int32
}

func queryNode(ctx context.Context, pod *corev1.Pod) (said memberView, err error) {
	if pod.Status.Phase != corev1.PodRunning || pod.Status.PodIP == "" || pod.DeletionTimestamp != nil {
		return memberView{}, errNotRunning
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	for _, port := range managementPorts(&pod.Spec) {
		if said, err = readMembers(ctx, pod.Status.PodIP, port); !errors.Is(err, errNoAnswer) {
			break
		}
	}
	return said, err
}

func managementPorts(pod *corev1.PodSpec) []int32 {
	for _, container := range pod.Containers {
		for _, port := range container.Ports {
			if port.Name == managementPortName {
				return []int32{port.ContainerPort}
			}
		}
	}
	return []int32{akkaPort, pekkoPort}
}

func readMembers(ctx context.Context, ip string, port int32) (memberView, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(ip, fmt.Sprint(port))+"/cluster/members", nil)
	if err != nil {
		return memberView{}, err
	}
	response, err := management.Do(request)
	if err != nil {
		return memberView{}, errNoAnswer
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return memberView{}, fmt.Errorf("answers /cluster/members with status %d", response.StatusCode)
	}
	said := memberView{port: port}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxResponseSize)).Decode(&said); err != nil || said.Self == "" {
		return memberView{}, errMalformed
	}
	said.sort()
	return said, nil
}

// sort makes equal answers look equal: a node lists its sets in any order.
func (a *memberView) sort() {
	slices.SortFunc(a.Members, func(x, y v1alpha1.Member) int { return cmp.Compare(x.Node, y.Node) })
	slices.SortFunc(a.Unreachable, func(x, y v1alpha1.Unreachable) int { return cmp.Compare(x.Node, y.Node) })
	for _, member := range a.Members {
		slices.Sort(member.Roles)
	}
	for _, unreachable := range a.Unreachable {
		slices.Sort(unreachable.ObservedBy)
	}
}

func (a memberView) lists(address v1alpha1.Address) bool {
	return slices.ContainsFunc(a.Members, func(m v1alpha1.Member) bool { return m.Node == address })
}

func (a memberView) findsUnreachable(address v1alpha1.Address) bool {
	return slices.ContainsFunc(a.Unreachable, func(u v1alpha1.Unreachable) bool { return u.Node == address })
}
