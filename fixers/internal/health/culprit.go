package health

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health/input"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// findCulprit returns the new status of a dependency that passes its own tests, and is
// likelier to be at fault than symptom, the first component that fails.
func (j *judge) findCulprit(ctx context.Context, symptom fault.Component) (Status, bool) {
	isEtcdHealthy := j.observations[fault.ComponentEtcd].state == StateHealthy
	if isEtcdHealthy && symptom.GetIndex() > fault.ComponentAPIServer.GetIndex() &&
		isClusterDataLost(ctx, j.node.BestEffort()) {
		return Status{Component: fault.ComponentEtcd, State: StateFailing, Reason: reasonDataLost}, true
	}
	culprit, change, isFound := j.findChangedDependency(symptom)
	reason := fmt.Sprintf("it runs, but %s has not worked with it since %s changed", symptom, change.Path)
	return Status{Component: culprit, State: StateFailing, Reason: reason}, isFound
}

const reasonDataLost = "it runs with an empty cluster that is newer than this node, so its data is gone or elsewhere"

// isClusterDataLost reports whether the API server has created its first namespaces anew since the node was set up.
func isClusterDataLost(ctx context.Context, n *node.Node) bool {
	// The permissions of admin.conf are part of the data, and those of the controller manager are not.
	client, err := getClient(n, node.KubernetesDirectory+"/controller-manager.conf")
	if err != nil {
		return false
	}
	namespace, err := kubeapi.Get[corev1.Namespace](ctx, client, "/api/v1/namespaces/kube-system")
	setUpTime := input.GetSetUpTime(n)
	return err == nil && !setUpTime.IsZero() && namespace.CreationTimestamp.After(setUpTime)
}

// maxChangeAge bounds the age of a change that is taken for the cause of another component's failure.
const maxChangeAge = time.Hour

// findChangedDependency returns a dependency that has recently restarted with a changed file,
// unless component has a newer change or another explanation. An etcd that no longer trusts
// the API server is such a dependency.
func (j *judge) findChangedDependency(component fault.Component) (culprit fault.Component, newest input.Change,
	isFound bool) {
	observed := j.observations[component]
	if observed.hasObstacle || observed.hasOwnError || observed.isAwaitingUser ||
		len(input.DescribeDamage(j.node, component)) > 0 {
		return "", newest, false
	}
	for _, name := range dependencies[component] {
		changes := j.listChanges(name)
		if len(changes) == 0 || j.node.Since(changes[0].Time) > maxChangeAge || !changes[0].Time.After(newest.Time) {
			continue
		}
		// An add-on may rewrite the CNI configuration at any time. A unit's start time is rounded down to seconds.
		if name != fault.ComponentCNI && j.observations[name].startedAt.Add(time.Second).After(changes[0].Time) {
			culprit, newest = name, changes[0]
		}
	}
	own := j.listChanges(component)
	return culprit, newest, culprit != "" && (len(own) == 0 || newest.Time.After(own[0].Time))
}

// addOnWriteDuration is how long after its start an add-on is taken to write the CNI configuration.
const addOnWriteDuration = 5 * time.Second

// listChanges is [input.ListChanges] without the files that a network add-on writes at each start.
func (j *judge) listChanges(component fault.Component) []input.Change {
	return slices.DeleteFunc(input.ListChanges(j.node, component), func(change input.Change) bool {
		return component == fault.ComponentCNI &&
			change.Time.Sub(j.observations[component].startedAt).Abs() < addOnWriteDuration
	})
}
