package health

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// dependencies lists, for each component, all those without which it cannot start.
var dependencies = func() map[fault.Component][]fault.Component {
	// An add-on's pod reaches the API server through a Service, so services comes before cni here.
	order := []fault.Component{
		fault.ComponentRuntime, fault.ComponentKubelet, fault.ComponentEtcd, fault.ComponentAPIServer,
		fault.ComponentNode, fault.ComponentControllerManager,
		fault.ComponentServices, fault.ComponentCNI, fault.ComponentDNS,
	}
	result := map[fault.Component][]fault.Component{}
	for index, component := range order {
		result[component] = order[:index]
	}
	result[fault.ComponentControllerManager] = result[fault.ComponentNode]
	result[fault.ComponentScheduler] = result[fault.ComponentNode]
	return result
}()

// Judge returns the status of each component of a running node, and the evidence on the first
// that fails, or nil. It changes nothing, and works with the API server down.
func Judge(ctx context.Context, n *node.Node) (Chain, *Failure) {
	j := &judge{node: n, observations: observeAll(ctx, n), statuses: map[fault.Component]Status{}}
	chain := j.resolveAll(ctx)
	index := slices.IndexFunc(chain, func(status Status) bool { return status.State == StateFailing })
	if index < 0 {
		return chain, nil
	}
	symptom := chain[index].Component
	culprit, isFound := j.findCulprit(ctx, symptom)
	if !isFound {
		return chain, j.describeFailure(ctx, symptom, symptom)
	}
	j.statuses = map[fault.Component]Status{culprit.Component: culprit}
	return j.resolveAll(ctx), j.describeFailure(ctx, culprit.Component, symptom)
}

// observeAll observes the components concurrently, so that probes which time out do so together.
func observeAll(ctx context.Context, n *node.Node) map[fault.Component]*observation {
	observations := map[fault.Component]*observation{}
	var group sync.WaitGroup
	for _, component := range fault.Components {
		result := new(observation)
		observations[component] = result
		group.Go(func() {
			defer func() {
				if value := recover(); value != nil {
					*result = newUnknown(fmt.Errorf("the check panicked, which is a bug in nodemend: %v", value))
				}
			}()
			*result = observe(ctx, n.NewScope(), component)
		})
	}
	group.Wait()
	return observations
}

func observe(ctx context.Context, n *node.Node, component fault.Component) observation {
	if result, isDecided := observeStage(n, component); isDecided {
		return result
	}
	switch component {
	case fault.ComponentRuntime:
		return observeRuntime(n)
	case fault.ComponentKubelet:
		return observeKubelet(ctx, n)
	case fault.ComponentNode:
		return observeNode(ctx, n)
	case fault.ComponentCNI:
		return observeCNI(ctx, n)
	case fault.ComponentServices:
		return observeServices(ctx, n)
	case fault.ComponentDNS:
		return observeDNS(ctx, n)
	default:
		return observeStaticPod(ctx, n, component)
	}
}

// judge turns observations into statuses.
type judge struct {
	node         *node.Node
	observations map[fault.Component]*observation
	statuses     map[fault.Component]Status
}

func (j *judge) resolveAll(ctx context.Context) Chain {
	var chain Chain
	for _, component := range fault.Components {
		chain = append(chain, j.resolve(ctx, component))
	}
	// A node is NotReady without a pod network, which is no failure of its own.
	nodeStatus, cni := &chain[fault.ComponentNode.GetIndex()], chain.Get(fault.ComponentCNI)
	if nodeStatus.State == StateHealthy && cni.State != StateHealthy && isWaitingForNetwork(j.node) {
		*nodeStatus = newDependentStatus(fault.ComponentNode, cni)
	}
	return chain
}

func (j *judge) resolve(ctx context.Context, component fault.Component) Status {
	if _, isResolved := j.statuses[component]; !isResolved {
		j.statuses[component] = j.decide(ctx, component)
	}
	return j.statuses[component]
}

// decide tells a failure from a component that is blocked or still starting.
func (j *judge) decide(ctx context.Context, component fault.Component) Status {
	observed := j.observations[component]
	status := Status{Component: component, State: observed.state, Reason: observed.reason}
	if observed.state == StateHealthy || observed.state == StateNotApplicable {
		return status
	}
	var starting *Status
	waitingSince := observed.waitingSince
	for _, name := range dependencies[component] {
		dependency := j.resolve(ctx, name)
		if dependency.State == StateFailing {
			return newDependentStatus(component, dependency)
		}
		if dependency.IsStarting && starting == nil {
			starting = &dependency
		}
		waitingSince = findLatest(waitingSince, j.observations[name].startedAt)
	}
	if observed.state == StateFailing {
		addObstacles(ctx, j.node.NewScope(), observed)
	}
	switch {
	case !observed.confirmedAt.IsZero():
	case starting != nil:
		return newDependentStatus(component, *starting)
	case observed.state == StateUnknown, observed.isMisdirected:
	case isWithin(j.node, waitingSince, startTimeout),
		observed.isProgressing && isWithin(j.node, waitingSince, slowStartTimeout):
		status.State, status.IsStarting, status.IsAwaitingUser = StateUnknown, true, observed.isAwaitingUser
	}
	return status
}

// newDependentStatus returns the status of a component that does not work because dependency does not.
func newDependentStatus(component fault.Component, dependency Status) Status {
	status := dependency
	status.Component, status.Reason = component, "it needs "+string(dependency.Component)
	if dependency.State == StateFailing {
		status.State = StateBlocked
	}
	return status
}
