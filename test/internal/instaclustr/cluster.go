package instaclustr

import (
	"maps"
	"net/http"
	"slices"

	"github.com/google/uuid"
)

// Application is the software that a cluster runs, by the name of its clusterKind.
type Application string

// KafkaConnect is the application that runs mirrors.
const KafkaConnect Application = "KafkaConnect"

// Applications returns all that have a clusterKind.
func Applications() []Application { return slices.Sorted(maps.Keys(applications)) }

// applications has each one's name in a list, the route to its clusters, and the fields that the
// description requires of a cluster and of a data centre besides those that all have.
var applications = map[Application]struct {
	listedAs, route  string
	fields, ofCentre object
}{
	"Cadence": {
		"CADENCE", "cadence/clusters/v2/{id}",
		object{"cadenceVersion": "1.0.0", "pciComplianceMode": false, "useCadenceWebAuth": false},
		object{"clientToClusterEncryption": true, "nodeSize": "small", "numberOfNodes": 3},
	},
	"Cassandra": {
		"APACHE_CASSANDRA", "cassandra/clusters/v2/{id}",
		object{"cassandraVersion": "4.1.3", "luceneEnabled": false, "passwordAndUserAuth": true, "pciComplianceMode": false},
		object{
			"clientToClusterEncryption": true, "continuousBackup": false, "nodeSize": "small", "numberOfNodes": 3,
			"privateIpBroadcastForDiscovery": true, "replicationFactor": 3,
		},
	},
	"Kafka": {
		"KAFKA", "kafka/clusters/v2/{id}",
		object{
			"allowDeleteTopics": false, "autoCreateTopics": true, "clientToClusterEncryption": true, "defaultNumberOfPartitions": 3,
			"defaultReplicationFactor": 3, "kafkaVersion": "3.5.1", "pciComplianceMode": false,
		},
		object{"nodeSize": "small", "numberOfNodes": 3},
	},
	KafkaConnect: {
		"KAFKA_CONNECT", "kafka-connect/clusters/v2/{id}",
		object{"kafkaConnectVersion": "3.5.1", "targetCluster": []object{{}}},
		object{"nodeSize": "small", "numberOfNodes": 3, "replicationFactor": 3},
	},
	"OpenSearch": {
		"OPENSEARCH", "opensearch/clusters/v2/{id}",
		object{"clusterManagerNodes": []object{{"dedicatedManager": false, "nodeSize": "small"}}, "opensearchVersion": "2.9.0", "pciComplianceMode": false},
		object{"numberOfRacks": 3},
	},
	"PostgreSQL": {
		"POSTGRESQL", "postgresql/clusters/v2/{id}/{$}",
		object{"postgresqlVersion": "15.4.0", "synchronousModeStrict": false},
		object{
			"clientToClusterEncryption": true, "intraDataCentreReplication": []object{{"replicationMode": "SYNCHRONOUS"}},
			"nodeSize": "small", "numberOfNodes": 2,
		},
	},
	"Redis": {
		"REDIS", "redis/clusters/v2/{id}",
		object{"clientToNodeEncryption": true, "passwordAndUserAuth": true, "pciComplianceMode": false, "redisVersion": "7.0.12"},
		object{"masterNodes": 3, "nodeSize": "small"},
	},
	"Zookeeper": {
		"APACHE_ZOOKEEPER", "zookeeper/clusters/v2/{id}",
		object{"zookeeperVersion": "3.8.2"},
		object{"nodeSize": "small", "numberOfNodes": 3},
	},
}

// object is a JSON object.
type object = map[string]any

// DataCentre is the part of a cluster that a peering connects to.
type DataCentre struct{ ID, Name string }

type cluster struct {
	id, name    string
	application Application
	centres     []DataCentre
	deleted     bool
}

// AddCluster makes a cluster as somebody would in the console, and returns its id.
func (a *Account) AddCluster(application Application, name string, centres ...DataCentre) string {
	defer a.lock()()
	c := &cluster{id: uuid.NewString(), name: name, application: application, centres: centres}
	a.owners.claim(c.id, a)
	a.clusters = append(a.clusters, c)
	return c.id
}

// RemoveCluster makes a cluster vanish at once, with its mirrors.
func (a *Account) RemoveCluster(id string) {
	defer a.lock()()
	a.cluster(id).deleted = true
	a.resources = slices.DeleteFunc(a.resources, func(r *resource) bool { return r.mirror.ConnectClusterID == id })
}

func (a *Account) cluster(id string) *cluster {
	if i := slices.IndexFunc(a.clusters, func(c *cluster) bool { return c.id == id }); i >= 0 {
		return a.clusters[i]
	}
	return nil
}

// claimConnectCluster reports whether the cluster is or was the account's. The first account to
// name one has it, so that a test need not add it.
func (a *Account) claimConnectCluster(id string) bool {
	if !a.owners.claim(id, a) {
		return false
	}
	if a.cluster(id) == nil {
		a.clusters = append(a.clusters, &cluster{id: id, name: "connect", application: KafkaConnect, centres: []DataCentre{{uuid.NewString(), "main"}}})
	}
	return true
}

func (a *Account) listClusters(request) answer {
	defer a.lock()()
	listed := []object{}
	for _, c := range a.clusters {
		if !c.deleted {
			listed = append(listed, object{"id": c.id, "application": applications[c.application].listedAs})
		}
	}
	return wrapList(a, len(listed), object{"accountId": a.ID, "clusters": listed})
}

// wrapList answers with the one wrapper of a list that has that many entries.
func wrapList[T any](a *Account, entries int, wrapper T) answer {
	if entries == 0 && a.behaviour.BareEmptyLists {
		return answerWith(http.StatusOK, []T{})
	}
	return answerWith(http.StatusOK, []T{wrapper})
}

func (app Application) getCluster(a *Account, req request) answer {
	defer a.lock()()
	c := a.cluster(req.id)
	if c == nil && !a.owners.claim(req.id, a) {
		return a.foreign()
	}
	if c == nil || c.deleted || c.application != app {
		return failure(http.StatusNotFound, "there is no such cluster")
	}
	var centres []object
	for _, centre := range c.centres {
		shown := object{"id": centre.ID, "name": centre.Name, "cloudProvider": "GCP", "network": "10.0.0.0/16", "region": "us-east1"}
		maps.Copy(shown, applications[app].ofCentre)
		centres = append(centres, shown)
	}
	shown := object{"id": c.id, "name": c.name, "status": "RUNNING", "privateNetworkCluster": false, "slaTier": "PRODUCTION", "dataCentres": centres}
	maps.Copy(shown, applications[app].fields)
	return answerWith(http.StatusOK, shown)
}
