package health

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/health/input"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/runtime/cri"
)

// observeStaticPod requires a control-plane component that runs, passes the probes of its
// manifest, and works with the components that it talks to.
func observeStaticPod(ctx context.Context, n *node.Node, component fault.Component) observation {
	name := string(component)
	if _, err := node.GetManifests(n); needsRoot(err) {
		return newUnknown(err)
	}
	manifest, isPresent := input.FindManifest(n, name)
	switch {
	case !isPresent:
		return observeWithoutManifest(n, component, manifest.Path)
	case needsRoot(manifest.Err):
		return newUnknown(manifest.Err)
	case manifest.Err != nil && isWithin(n, n.ReadModTime(manifest.Path), settleDuration):
		return newNotWorking(n.Now(), manifest.Path+" is being written")
	case manifest.Err != nil:
		return newConfirmed(n, manifest.Err.Error())
	}

	isRunning := false
	check := func(startedAt time.Time) observation {
		isRunning = true
		result := runProbes(ctx, n, manifest)
		// A controller's probe fails too if it cannot use the API server, and does not say why.
		if result.state == StateHealthy || manifest.GetFlag("kubeconfig") != "" {
			connections := observeConnections(ctx, n, component, manifest, startedAt)
			if result.state == StateHealthy || connections.state == StateFailing {
				result = connections
			} else if connections.state == StateHealthy && len(result.packets) == 0 {
				// It answers, and may use the API server. After errors during that one's start, it backs off for a minute.
				result.isProgressing = true
			}
		}
		if result.state == StateFailing {
			result.addEtcdErrors(ctx, n, manifest)
		}
		result.isProgressing = result.isProgressing || result.state == StateFailing && isProgramBusy(n, name, startedAt)
		return result
	}
	podName := manifest.Name + "-" + node.GetNodeName(n.BestEffort())
	result := container{
		name: manifest.Spec.Containers[0].Name, podName: "the static pod " + manifest.Name,
		topic:     newTopic(podName+`"`, manifest.Path),
		isOwnPod:  func(pod cri.PodSandbox) bool { return pod.IsStatic && strings.HasPrefix(pod.Name, manifest.Name+"-") },
		changedAt: sync.OnceValue(func() time.Time { return input.FindLastChangeTime(n, component) }),
	}.observe(ctx, n, check)
	if _, err := getAttempts(n); err != nil && !needsRoot(err) {
		// Containers outlive a runtime that is down, and dockershim cannot list them.
		result = check(time.Time{})
		result.waitingSince = input.FindLastChangeTime(n, component)
	}
	// The kubelet can take minutes to start a pod, and it would then fail if its port is taken or blocked.
	if result.state == StateFailing && !isRunning {
		result.isAbsent, result.packets = true, buildProbePackets(n, manifest.Pod, manifest.Spec.Containers[0])
	}
	return result
}

func observeWithoutManifest(n *node.Node, component fault.Component, expectedPath string) observation {
	if unit := string(component) + ".service"; node.IsUnitEnabled(n.BestEffort(), unit) {
		state, err := node.GetUnitState(n, unit)
		if err == nil && state["SubState"] == "running" {
			return newHealthy(state.GetTime("ExecMainStartTimestamp"))
		}
		return observeFailedUnit(n, component, unit, unit+" is enabled, and is not running")
	}
	proof := cluster.FindComponentFile(n.BestEffort(), string(component))
	switch {
	case proof == "":
		return newNotApplicable("it does not run on this node")
	case cluster.IsKubeadmRunning(n):
		return newNotWorking(n.Now(), "kubeadm is running")
	}
	return newConfirmed(n, fmt.Sprintf("%s is missing, but the node has %s", expectedPath, proof))
}

// runProbes sends the HTTP probes of a manifest's first container, as the kubelet does.
func runProbes(ctx context.Context, n *node.Node, manifest node.Manifest) observation {
	spec := manifest.Spec.Containers[0]
	probes := []struct {
		field string
		*corev1.Probe
	}{{"startupProbe", spec.StartupProbe}, {"livenessProbe", spec.LivenessProbe}, {"readinessProbe", spec.ReadinessProbe}}
	var sent []string
	for _, probe := range probes {
		if probe.Probe == nil || probe.HTTPGet == nil || probe.HTTPGet.Host == "" {
			continue // without a host, only the kubelet knows the pod's address
		}
		address := net.JoinHostPort(probe.HTTPGet.Host, findProbePort(spec, probe.HTTPGet))
		healthURL := strings.ToLower(string(cmp.Or(probe.HTTPGet.Scheme, corev1.URISchemeHTTP))) + "://" + address +
			"/" + strings.TrimPrefix(probe.HTTPGet.Path, "/")
		if slices.Contains(sent, healthURL) {
			continue
		}
		sent = append(sent, healthURL)
		response, err := n.Probes.RequestHealth(ctx, healthURL)
		if err == nil && response.StatusCode < 400 {
			continue
		}
		result := newNotWorking(time.Time{}, fmt.Sprintf("its %s, %s, fails: ", probe.field, healthURL))
		if err == nil {
			result.reason += "status " + strconv.Itoa(response.StatusCode) + describeFailedChecks(response.Body)
			return result
		}
		result.reason += err.Error()
		if destination, err := netip.ParseAddrPort(address); err == nil {
			result.packets = buildNodePackets(n, destination)
		}
		return result
	}
	return newHealthy(time.Time{})
}

func findProbePort(spec corev1.Container, request *corev1.HTTPGetAction) string {
	for _, port := range spec.Ports {
		if port.Name != "" && port.Name == request.Port.StrVal {
			return strconv.Itoa(int(port.ContainerPort))
		}
	}
	return request.Port.String()
}

var failedCheckPattern = regexp.MustCompile(`(?m)^\[-\](\S+)`)

// describeFailedChecks names the first checks that the body of a health endpoint marks as failed.
func describeFailedChecks(body string) string {
	var names []string
	for _, match := range failedCheckPattern.FindAllStringSubmatch(body, 3) {
		names = append(names, match[1])
	}
	if len(names) == 0 {
		return ""
	}
	return ", from the checks " + strings.Join(names, ", ")
}
