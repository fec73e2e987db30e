package instaclustr

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
)

// MirrorRequest is what a customer asks for.
type MirrorRequest struct {
	ConnectClusterID string   `json:"kafkaConnectClusterId"`
	TargetLatency    int      `json:"targetLatency"`
	MaxTasks         int      `json:"maxTasks"`
	TopicsRegex      string   `json:"topicsRegex"`
	RenameTopics     bool     `json:"renameMirroredTopics"`
	Sources          []Source `json:"sourceCluster"`
}

// Source is the cluster that a mirror copies from.
type Source struct {
	Alias    string           `json:"alias"`
	Managed  []ManagedSource  `json:"managedCluster,omitempty"`
	External []ExternalSource `json:"externalCluster,omitempty"`
}

// ManagedSource is a cluster at Instaclustr.
type ManagedSource struct {
	ClusterID     string `json:"sourceKafkaClusterId"`
	UsePrivateIPs bool   `json:"usePrivateIps"`
}

// ExternalSource is any other cluster.
type ExternalSource struct {
	Properties string `json:"sourceConnectionProperties"`
}

type mirrorView struct {
	MirrorRequest
	ID            string      `json:"id"`
	ConnectorName string      `json:"connectorName"`
	Status        string      `json:"status,omitempty"`
	Connectors    []connector `json:"connectors,omitempty"`
	Topics        []topic     `json:"mirroredTopics,omitempty"`
}

type connector struct {
	Name   string `json:"name"`
	Config string `json:"config"`
	Status string `json:"status"`
}

type topic struct {
	Name           string          `json:"name"`
	AverageLatency json.RawMessage `json:"averageLatency"`
	AverageRate    json.RawMessage `json:"averageRate"`
}

// Mirror returns what a mirror is set to, and whether it exists.
func (a *Account) Mirror(id string) (settings MirrorRequest, found bool) {
	a.edit(id, func(r *resource) { settings, found = r.mirror, true })
	return settings, found
}

// AddMirror makes a mirror as somebody would in the console, and returns its id.
func (a *Account) AddMirror(req MirrorRequest) string {
	defer a.lock()()
	a.claimConnectCluster(req.ConnectClusterID)
	return a.add(resource{kind: KafkaMirror, mirror: req}).id
}

// SetTargetLatency changes a mirror as somebody would in the console.
func (a *Account) SetTargetLatency(id string, milliseconds int) {
	a.edit(id, func(r *resource) { r.mirror.TargetLatency = milliseconds })
}

func (a *Account) summariseMirror(r *resource) mirrorView {
	source := r.mirror.Sources[0]
	view := mirrorView{MirrorRequest: r.mirror, ID: r.id, ConnectorName: source.Alias + ".target." + r.id[:6]}
	if a.behaviour.MaskProperties && source.External != nil {
		view.Sources = []Source{{Alias: source.Alias, External: []ExternalSource{{"********"}}}}
	}
	return view
}

// showMirror puts the connection properties in the connector's config, and in
// the trace of its failure, which is the worst that the service might do.
func (a *Account) showMirror(r *resource) mirrorView {
	view := a.summariseMirror(r)
	view.Status = r.state
	if !r.provisioned {
		return view
	}
	config, status := fmt.Sprintf("tasks.max=%d\n%v", r.mirror.MaxTasks, r.mirror.Sources[0].External), "RUNNING"
	if r.failureReason != "" {
		status = "FAILED: " + r.failureReason + " " + config
	}
	view.Connectors = []connector{{view.ConnectorName, config, status}}
	view.Topics = []topic{{"orders", a.number("12.5"), a.number("340")}, {"audit", a.number("8"), a.number("0.25")}}
	return view
}

func (a *Account) number(digits string) json.RawMessage {
	if a.behaviour.QuoteNumbers {
		digits = strconv.Quote(digits)
	}
	return json.RawMessage(digits)
}

func (a *Account) createMirror(req request) answer {
	return withBody(req, func(wanted MirrorRequest) answer {
		defer a.lock()()
		if !a.claimConnectCluster(wanted.ConnectClusterID) {
			return a.foreign()
		}
		if a.cluster(wanted.ConnectClusterID).deleted {
			return failure(http.StatusNotFound, "there is no such cluster")
		}
		if a.refusesDuplicate(func(r *resource) bool { return reflect.DeepEqual(r.mirror, wanted) }) {
			return failure(http.StatusConflict, "these topics are already mirrored")
		}
		return answerWith(http.StatusAccepted, a.showMirror(a.add(resource{kind: KafkaMirror, mirror: wanted})))
	})
}

func (a *Account) getMirror(req request) answer {
	return a.onResource(req, func(r *resource) answer { return answerWith(http.StatusOK, a.showMirror(r)) })
}

func (a *Account) updateMirror(req request) answer {
	return withBody(req, func(change latencyChange) answer {
		return a.onResource(req, func(r *resource) answer {
			r.mirror.TargetLatency = change.TargetLatency
			return answerWith(http.StatusAccepted, a.showMirror(r))
		})
	})
}

func (a *Account) listMirrors(req request) answer {
	type clusterMirrors struct {
		ClusterID string       `json:"clusterId"`
		Mirrors   []mirrorView `json:"mirrors"`
	}
	defer a.lock()()
	if isOwn := a.claimConnectCluster(req.id); !isOwn && !a.behaviour.BareEmptyLists {
		return a.foreign()
	} else if isOwn && a.cluster(req.id).deleted {
		return failure(http.StatusNotFound, "there is no such cluster")
	}
	list := clusterMirrors{ClusterID: req.id, Mirrors: []mirrorView{}}
	for _, r := range a.resources {
		if r.mirror.ConnectClusterID == req.id && r.visible {
			list.Mirrors = append(list.Mirrors, a.summariseMirror(r))
		}
	}
	return wrapList(a, len(list.Mirrors), list)
}

func (m MirrorRequest) validate() error {
	if m.MaxTasks < 1 || m.TopicsRegex == "" || len(m.Sources) != 1 || len(m.Sources[0].Managed)+len(m.Sources[0].External) != 1 {
		return errors.New("maxTasks, topicsRegex and one source cluster are required")
	}
	for _, external := range m.Sources[0].External {
		if !strings.Contains(external.Properties, "bootstrap.servers") {
			return fmt.Errorf("no brokers are named in %q", external.Properties)
		}
	}
	return latencyChange{m.TargetLatency}.validate()
}

type latencyChange struct {
	TargetLatency int `json:"targetLatency"`
}

func (c latencyChange) validate() error {
	if c.TargetLatency < 1000 {
		return errors.New("targetLatency must be 1000 or more")
	}
	return nil
}
