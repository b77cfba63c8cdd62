package explain

import (
	"bytes"
	"path"
	"regexp"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/addon"
	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/logfile"
	"github.com/nodemend/nodemend/fixers/internal/scan"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// origin is the program that wrote a line: a component, or one of the constants below.
type origin fault.Component

const (
	originUnknown origin = ""
	// originNode is a part of the node that the text does not identify.
	originNode origin = "?"
	// originForeign is a program that is no part of the node, such as an application.
	originForeign origin = "-"
)

func (o origin) getComponent() fault.Component {
	if o == originNode || o == originForeign {
		return ""
	}
	return fault.Component(o)
}

func (o origin) isOfNode() bool { return o != originUnknown && o != originForeign }

// originByName is indexed by the names of programs, units and pods.
var originByName = indexNames(map[origin]string{
	origin(fault.ComponentKubelet):           "kubelet|kubenswrapper",
	origin(fault.ComponentRuntime):           "containerd|crio|cri-o|dockerd|docker|cri-dockerd|cri-docker",
	origin(fault.ComponentEtcd):              "etcd",
	origin(fault.ComponentAPIServer):         "kube-apiserver",
	origin(fault.ComponentControllerManager): "kube-controller-manager",
	origin(fault.ComponentScheduler):         "kube-scheduler",
	origin(fault.ComponentCNI): signature.NetworkAddOn + "|flanneld|flannel|kindnet|" +
		"calico-typha|calico-kube-controllers|kube-multus",
	origin(fault.ComponentServices): "kube-proxy",
	origin(fault.ComponentDNS):      "coredns|kube-dns|node-local-dns|nodelocaldns",
	originNode:                      "hyperkube|kubeadm|kube-vip|k3s|rke2|k0s|microk8s",
})

func indexNames(namesByOrigin map[origin]string) map[string]origin {
	index := map[string]origin{}
	for o, names := range namesByOrigin {
		for name := range strings.SplitSeq(names, "|") {
			index[name] = o
		}
	}
	return index
}

// identifyProgram returns the origin of a program, unit or pod, or originForeign.
// A name may continue with a suffix, as in "etcd-cp1" or "kubelet.service".
func identifyProgram(name string) origin {
	name = strings.Trim(path.Base(name), `()"'`)
	for end := len(name); end > 0; end = strings.LastIndexAny(name[:end], "-._@:") {
		if o, isKnown := originByName[name[:end]]; isKnown {
			return o
		}
	}
	return originForeign
}

// findNamedOrigin returns the origin of the first program of the node that text names.
func findNamedOrigin(text string) origin {
	for word := range strings.FieldsSeq(text) {
		if o := identifyProgram(word); o.isOfNode() {
			return o
		}
	}
	return originUnknown
}

var (
	// podDirectory matches /var/log/pods/NAMESPACE_POD_UID/CONTAINER/.
	podDirectory = regexp.MustCompile(`(?:^|/)(?P<namespace>[a-z0-9-]+)_(?P<pod>[a-z0-9.-]+)_[0-9a-f-]+/[^/]+/$`)
	// containerLink matches /var/log/containers/POD_NAMESPACE_CONTAINER-ID.log.
	containerLink = regexp.MustCompile(`(?:^|/)(?P<pod>[a-z0-9.-]+)_(?P<namespace>[a-z0-9-]+)_[a-z0-9-]+-[0-9a-f]{12,}\.log$`)
	// dumpedLog matches NAMESPACE/POD/logs.txt of `kubectl cluster-info dump`.
	dumpedLog = regexp.MustCompile(`(?:^|/)(?P<namespace>[a-z0-9-]+)/(?P<pod>[a-z0-9.-]+)/logs\.txt$`)
)

// identifyFile returns the origin of the lines in the file name, which is separated by slashes.
func identifyFile(name string) origin {
	series := logfile.GetSeries(name)
	for _, layout := range []*regexp.Regexp{podDirectory, containerLink, dumpedLog} {
		parts := layout.FindStringSubmatch(series)
		if parts == nil {
			continue
		}
		if namespace := parts[layout.SubexpIndex("namespace")]; namespace != "kube-system" && !addon.IsNamespace(namespace) {
			return originForeign
		}
		return identifyProgram(parts[layout.SubexpIndex("pod")])
	}
	// The name must end with the program's: etcd-is-down.txt may hold any log.
	stem := strings.TrimSuffix(path.Base(series), path.Ext(series))
	stem = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(stem, "logs"), "log"), "-_.")
	stem = strings.TrimSuffix(stem, ".service")
	for {
		if o := originByName[stem]; o.getComponent() != "" {
			return o
		}
		separator := strings.IndexAny(stem, "-_.")
		if separator < 0 {
			return originUnknown
		}
		stem = stem[separator+1:]
	}
}

const promptPrefix = `(?m)^[ \t>` + "`" + `]*(?:[^'"\n]{0,80}[$#%❯] *)?(?:sudo +)?`

var (
	logCommand = signature.MessageMatching(
		promptPrefix+`(?:kubectl|crictl|docker|nerdctl|oc|k) ([^'\n]*?)\blogs ([^|\n]*)`,
		"kubectl logs|crictl logs|docker logs|nerdctl logs|system logs|flannel logs|sock logs|default logs")
	unitCommand = signature.MessageMatching(
		promptPrefix+`journalctl [^'\n]*?(?:-[a-z]*u|--unit)[ =]?([^|\n]*)`, "journalctl")
	// sectionTitle precedes a container's log in `minikube logs` and `kubectl cluster-info dump`.
	sectionTitle = signature.MessageMatching(
		`(?m)(?:==> (.+) <==|==== START logs for container \S+ of pod \S+/(\S+))`, "==")
	// podDescription and the two events precede the state of a pod.
	podDescription  = signature.MessageMatching(`Name:\s+(\S+)\s+Namespace:`, "Namespace:", "Name:")
	podScheduled    = signature.MessageMatching(`Successfully assigned (\S+)`, "Normal Scheduled")
	podStarted      = signature.MessageMatching(`Started container:? (\S+)`, "Normal Started")
	commandPatterns = []*scan.Pattern{logCommand, unitCommand, sectionTitle, podDescription, podScheduled, podStarted}

	// podName matches an argument that names a pod or a workload, unlike a container's id.
	podName = regexp.MustCompile(`(?:^|[ /])[a-z][a-z0-9]*(?:-[a-z0-9]+)+(?: |$)`)
	// commandOption matches the options whose value is not the subject of a command.
	commandOption = regexp.MustCompile(`(?:^| )(?:-n|--namespace|--context|--kubeconfig|--runtime-endpoint|-r)[ =]*\S+`)
)

// identifyCommand returns the origin of the log that follows a message which matches command.
func identifyCommand(command *scan.Pattern, text []byte) origin {
	var arguments string
	if parts := command.Regexp.FindSubmatch(text); parts != nil {
		arguments = string(bytes.Join(parts[1:], []byte(" ")))
	}
	if command == logCommand {
		arguments = commandOption.ReplaceAllString(arguments, " ")
	}
	if command == unitCommand && strings.Contains(arguments, " -u") {
		return originUnknown
	}
	// tail prints the name of each file as a title.
	if o := identifyFile(strings.TrimSpace(arguments)); command == sectionTitle && o != originUnknown {
		return o
	}
	if o := findNamedOrigin(arguments); o.isOfNode() {
		return o
	}
	if command == logCommand && podName.MatchString(arguments) {
		return originForeign
	}
	return originUnknown
}

// hasPrompt reports whether text starts with a shell's prompt.
func hasPrompt(text []byte) bool {
	word, _, _ := bytes.Cut(text[:min(len(text), 80)], []byte(" "))
	return bytes.Equal(word, []byte("$")) || bytes.Equal(word, []byte("#")) ||
		bytes.IndexByte(word, '@') > 0 &&
			(word[0] == '[' || bytes.Contains(word, []byte(":~")) || bytes.Contains(word, []byte(":/")))
}

// markers lists the source files, packages, loggers and flags that only one origin
// prints. If a message has several, the first counts.
var markers = []struct {
	origin  origin
	pattern *scan.Pattern
}{
	{origin(fault.ComponentKubelet), signature.Message("kubelet.go:|kubelet_node_status.go|kubelet_pods.go|pod_workers.go|" +
		"kuberuntime_|container_manager_linux.go|cpu_manager.go|memory_manager.go|eviction_manager.go|kubelet_network|" +
		"cmd/kubelet|pkg/kubelet/|failed to run Kubelet|kubelet flag|kubelet config file|kubelet dependencies")},
	{origin(fault.ComponentAPIServer), signature.Message("cmd/kube-apiserver|pkg/controlplane|storage_decorator.go|" +
		"external host was not specified|storage backend|Error creating leases|creating storage factory|PostStartHook|" +
		"kube-apiserver [flags]|Unable to authenticate the request|admission plugin|--etcd-servers|--etcd-cafile|" +
		"--service-account-issuer|--service-account-signing|--encryption-provider|encryption provider config|" +
		"audit policy|audit backend|--audit-log|--oidc-|--insecure-port|--kubelet-https|--authorization-mode")},
	{origin(fault.ComponentControllerManager), signature.Message("controllermanager.go|cmd/kube-controller-manager|" +
		"kube-controller-manager [flags]|error starting controllers|error building controller context|" +
		"node_lifecycle_controller.go|" +
		"range_allocator.go|node_ipam_controller.go|leases/kube-controller-manager|lease kube-system/kube-controller-manager")},
	{origin(fault.ComponentScheduler), signature.Message("cmd/kube-scheduler|pkg/scheduler/|kube-scheduler [flags]|" +
		"Starting Kubernetes Scheduler|KubeSchedulerConfiguration|leases/kube-scheduler|lease kube-system/kube-scheduler")},
	{origin(fault.ComponentEtcd), signature.Message("etcdmain|etcdserver/|etcdserver:|embed/etcd.go|embed/config|rafthttp|" +
		"go.etcd.io/etcd/server|go.etcd.io/raft|coreos/etcd/etcd|bbolt|mvcc:|mvcc/|freepages:|wal/wal.go|walpb:|" +
		"snap: snapshot|" +
		"logger:raft|tocommit|etcd Version")},
	{origin(fault.ComponentServices), signature.Message("proxier.go|server_others.go|conntrack.go|cmd/kube-proxy|" +
		"ProxyServer|" +
		"unable to create proxier|/var/lib/kube-proxy|nf_conntrack_max|kube-proxy [flags]")},
	{origin(fault.ComponentCNI), signature.Message("SubnetManager|vxlan.go|vxlan_network.go|flannel-io/|coreos/flannel|" +
		"registering network|failed to register network|kube subnet manager|Determining IP address of default interface|" +
		"startup/startup.go|felix/|projectcalico/|calico/node|subsys=|cilium/cilium|kube-router|kindnetd|weaveworks/")},
	{origin(fault.ComponentDNS), signature.Message("plugin/errors|plugin/forward|plugin/kubernetes|plugin/ready|" +
		"plugin/reload|plugin/health|Corefile|coredns/coredns")},
	{origin(fault.ComponentRuntime), signature.Message("io.containerd.|containerd/containerd|starting containerd|" +
		"failed to run CRI service|cri-o/cri-o|Starting CRI-O|failed to start daemon|Error starting daemon|moby/moby")},
	{originNode, signature.Message("/etc/kubernetes/|/var/lib/kubelet|/var/lib/etcd|/etc/cni/|k8s.io/kubernetes/|" +
		"feature gate|--cloud-provider|unknown cloud provider|--service-cluster-ip-range|--cluster-cidr|--leader-elect|" +
		"private key does not match|invalid page type|invalid freelist page|informers/factory.go|" +
		"Usage: kubeadm|--bind-address|--secure-port|--advertise-address|--tls-cipher-suites|--client-ca-file|" +
		"failed to create listener")},
}

// startMarkers lists what a component logs once it works. That resolves its earlier failures.
var startMarkers = []struct {
	// origin is originUnknown for a message that several components log.
	origin  origin
	pattern *scan.Pattern
}{
	{origin(fault.ComponentKubelet), signature.KubeletStarted},
	{origin(fault.ComponentRuntime), signature.Message("containerd successfully booted|" +
		"Daemon has completed initialization|" +
		"Started Container Runtime Interface|Started crio.service|Start cri-dockerd grpc backend")},
	{origin(fault.ComponentEtcd), signature.Message("ready to serve client requests")},
	{origin(fault.ComponentNode), signature.Message("Successfully registered node|Node was previously registered")},
	{origin(fault.ComponentCNI), signature.Message("Wrote subnet file to|Calico node started successfully")},
	{originUnknown, signature.Message("Serving securely on|successfully acquired lease|Starting service config controller")},
}
