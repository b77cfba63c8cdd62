package explain

import (
	"regexp"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/scan"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// The forms that the header of a line shows.
var (
	klogFatal = &form{severity: severityFatal, scope: scopeNotForeign}
	// preflightError is kubeadm's "[ERROR Check]: ".
	preflightError = &form{severity: severityFatal, scope: scopeKubeadm}
	// goPanic counts only if its stack trace or its context shows a part of the node.
	goPanic = &form{severity: severityFatal, scope: scopeNotForeign}
	// exitMessage is the "Error: " of cobra, or a program's own name before its last error.
	exitMessage = &form{severity: severityFatal, scope: scopeNode}
	// errorBeforeExit is a component's last line, if that is an error and systemd reports its exit next.
	errorBeforeExit = &form{severity: severityFatal}
	// persistentError is an error with a cause that no retry removes.
	persistentError = &form{severity: severityDegraded, scope: scopeNode}
)

const (
	nodeUnits    = `kubelet|containerd|crio|docker|cri-docker|etcd|kube-[a-z-]+|flanneld`
	failedStates = "CrashLoopBackOff|Error|RunContainerError|CreateContainerError|CreateContainerConfigError|OOMKilled"

	sandboxFailed = "Failed to create pod sandbox|Failed create pod sandbox|RunPodSandbox from runtime service failed|" +
		"Failed to create sandbox for pod|CreatePodSandbox for pod|CreatePodSandboxError|Error adding network|" +
		"Error adding pod to network|Error while adding to cni network|failed to setup network for sandbox"
	networkSetup = "failed to setup network|failed to set up pod|pod network sandbox|Error adding network|" +
		"pod to network|to cni network|failed (add)|failed to set up sandbox container"
	// podRace marks a failure that comes from a pod's deletion or a concurrent start, and passes.
	podRace = "context canceled|failed to reserve sandbox name|failed to reserve container name|name is reserved|" +
		"is already in use by container|cni0: file exists|cannot find network namespace for the terminated|" +
		"cannot start a stopped process|services have not yet been read|pod was deleted|Path /proc not exist"

	kubeadmFields = `networking\.|nodeRegistration|apiServer\.|etcd\.|discovery|localAPIEndpoint|controlPlaneEndpoint`
	kubeadmTypes  = `(?:Init|Cluster|Join|Kubelet|KubeProxy)Configuration|APIServer|Networking|NodeRegistrationOptions|` +
		`ControlPlaneComponent|LocalEtcd|APIEndpoint`
	kubeadmAdvice = "To see the stack trace of this error"
	// firstStart is the kubelet's error on a node that kubeadm has not set up.
	firstStart = "/var/lib/kubelet/config.yaml: no such file"
)

var (
	unitName = regexp.MustCompile(`\b(` + nodeUnits + `)\.service\b|spawning (\S+):`)
	// podPrefixes lists how the names of the pods that implement a component start.
	podPrefixes = "etcd|kube-apiserver|kube-controller-manager|kube-scheduler|kube-proxy|coredns|" + signature.NetworkAddOn
	podNames    = `(?:` + podPrefixes + `)`

	unitExited = &form{
		severity: severityConsequence, subject: unitName,
		pattern: &scan.Pattern{
			All:  []string{"service: Main process exited|service: Failed with result|service entered failed state"},
			None: []string{"status=0/|status=15/TERM|status=143"}, Regexp: regexp.MustCompile(`\b(?:` + nodeUnits + `)\.service`),
		},
	}
	structuredFatal = &form{
		severity: severityFatal, scope: scopeNotForeign,
		pattern: &scan.Pattern{
			All:  []string{"FATAL|PANIC|FATA 0|FATA 2|FATA:|C etcdmain|C etcdserver|C mvcc|C raft|C wal"},
			None: []string{"make a check non-fatal"},
			Regexp: regexp.MustCompile(
				`level=(?:fatal|panic)|"level": ?"(?:fatal|panic)"|\bFATA ?[\[:]|\[(?:FATAL|PANIC)\]|\d C \| `),
		},
	}
)

// forms is ordered: a message has the first form that it matches.
var forms = []*form{
	{
		severity: severityConsequence, component: fault.ComponentKubelet,
		pattern: signature.Message(firstStart, "failed to load kubelet config file|failed to read kubelet config file"),
		note:    "This is normal before kubeadm init or join, which writes the file.",
	},

	// kubeadm
	{severity: severityFatal, scope: scopeKubeadm, pattern: signature.Message("error execution phase")},
	{
		severity: severityFatal, scope: scopeKubeadm,
		pattern: signature.MessageMatching(`\[(?:upgrade|preflight|init|reset)[\w/-]*\] FATAL`, "FATAL:|FATAL post-upgrade"),
	},
	{
		severity: severityBlocking, scope: scopeKubeadm, // Any error of kubeadm ends with this advice.
		pattern: &scan.Pattern{
			All: []string{kubeadmAdvice}, Regexp: regexp.MustCompile(`(?m)^.*\w.*\s+` + kubeadmAdvice),
			None: []string{"If you know what you are doing|logs CONTAINERID|error: exit status|-xeu kubelet"},
		},
	},
	{
		severity: severityBlocking, scope: scopeKubeadm,
		pattern: buildPattern("Failed to request cluster-info|Failed to connect to API Server|"+
			"couldn't validate the identity of|"+
			"unable to fetch the kubeadm-config|error downloading certs|Failed to get etcd status|etcd cluster is not healthy|"+
			"failure loading certificate|failure loading key|can not mix --config with|error marking control-plane|"+
			"unable to add a new control plane instance|invalid configuration for GroupVersionKind|"+
			"couldn't upgrade control plane|unable to select an IP from default routes|as the bind address for the API Server",
			"failed to find in the cache"),
	},
	{
		severity: severityBlocking, scope: scopeKubeadm, // A field of its configuration is rejected.
		pattern: signature.MessageMatching(
			`\b(?:`+kubeadmFields+`)[\w.]*: (?:Invalid|Required|Unsupported) value|into Go struct field (?:`+kubeadmTypes+`)\.`,
			"Invalid value:|Required value|Unsupported value:|into Go struct field"),
	},
	{
		severity: severityUnreachable, scope: scopeKubeadm,
		pattern: signature.Message("round_trippers.go", signature.NetworkFailure, "/livez|/healthz|HTTP Trace"),
	},
	{
		severity: severityConsequence, scope: scopeKubeadm,
		subject: regexp.MustCompile(`(\S+) is not healthy after|(kubelet) isn't running`),
		pattern: signature.Message("is not healthy after|kubelet isn't running or healthy|" +
			"Unfortunately, an error has occurred|" +
			"couldn't initialize a Kubernetes cluster|could not initialize a Kubernetes cluster|Some fatal errors occurred"),
	},
	{
		severity: severityConsequence, scope: scopeKubeadm, // as Ansible reports it
		pattern: signature.MessageMatching(`"stderr": "[^"\n]`, "non-zero return code", "cmd: kubeadm|bin/kubeadm"),
	},
	{
		severity: severityDegraded, scope: scopeKubeadm, minCount: 2, // The status of a health probe is empty.
		pattern: signature.MessageMatching(`/(?:healthz|livez)\S*  in \d+ milliseconds`, "round_trippers.go",
			"/healthz|/livez"),
	},
	{severity: severityDegraded, scope: scopeKubeadm, pattern: signature.Message("error unmarshaling configuration schema")},

	// A program exits.
	{
		severity: severityFatal, component: fault.ComponentKubelet,
		pattern: signature.Message("failed to run Kubelet|Failed to start ContainerManager|Failed to start cAdvisor|" +
			"failed to construct kubelet dependencies|failed to load kubelet config file|failed to validate kubelet|" +
			"could not restore state from checkpoint|Failed to initialize internal modules|Failed to start OOM watcher"),
	},
	{
		severity: severityFatal, scope: scopeNotForeign,
		pattern: signature.Message("command failed err=|msg:command failed|Error running ProxyServer|" +
			"error starting controllers|" +
			"error building controller context"),
	},
	{
		severity: severityFatal, component: fault.ComponentRuntime,
		pattern: signature.Message("failed to start daemon:|Error starting daemon:|unable to configure the Docker daemon|" +
			"failed to run CRI service|failed to create CRI service"),
	},
	{
		severity: severityFatal, component: fault.ComponentEtcd,
		pattern: signature.Message("freepages: failed|snapshot file doesn't exist|walpb: crc mismatch|wal: crc mismatch|" +
			"Was the raft log corrupted|has already been bootstrapped|permanently removed from the cluster|" +
			"error validating peerURLs|failed to recover v3 backend"),
	},
	{
		severity: severityFatal, component: fault.ComponentCNI,
		pattern: signature.Message("Failed to create SubnetManager|Error registering network|failed to register network|" +
			"Error creating network:|Failed to find any valid interface|Calico node failed to start|" +
			"Unable to auto-detect an IPv4 address|" +
			"is already using the IPv4 address|overlaps with existing route"),
	},
	{
		severity: severityFatal, component: fault.ComponentDNS,
		pattern: signature.MessageMatching(`Corefile:\d+|no nameservers found|Listen: listen`,
			"Error during parsing|plugin/forward: no nameservers found|Listen: listen tcp :53"),
	},
	structuredFatal,
	{
		severity: severityFatal, subject: unitName,
		pattern: signature.MessageMatching(`(?:\b(?:`+nodeUnits+`)\.service: |spawning \S*/(?:`+nodeUnits+`|dockerd):)`,
			"Failed at step|Failed to locate executable|Failed to execute|Failed to load environment files"),
	},
	{
		severity: severityBlocking, subject: regexp.MustCompile(`\b(` + nodeUnits + `)\.service\b|ExecStart=(\S+)`),
		// systemd's own exit statuses start at 200.
		pattern: signature.MessageMatching(`(?:\b(?:`+nodeUnits+`)\.service: |ExecStart=\S*/(?:`+nodeUnits+`)\b).*status=2[0-4]\d/`,
			"code=exited, status=2"),
	},
	unitExited,

	// A component runs, and cannot do its job.
	{
		severity: severityBlocking, component: fault.ComponentCNI,
		pattern: &scan.Pattern{All: []string{sandboxFailed, networkSetup}, None: []string{podRace}},
	},
	{severity: severityBlocking, component: fault.ComponentRuntime, pattern: buildPattern(sandboxFailed, podRace)},
	{
		severity: severityBlocking, component: fault.ComponentCNI,
		pattern: signature.Message("Error validating CNI config|Error loading CNI config|failed to load CNI config list file|" +
			"failed to load CNI config file|incompatible CNI versions|does not support config version|" +
			"unsupported CNI result version|" +
			"no IP addresses available in range|error getting ClusterInformation"),
	},
	{
		severity: severityBlocking, component: fault.ComponentCNI, pattern: signature.Message(signature.CNIDirectoryRemoved),
		note: "containerd stops watching a CNI directory that was removed, until it is restarted.",
	},
	{
		severity: severityBlocking, subject: regexp.MustCompile(`(?:pod[=/ ]"?(?:kube-system/)?|for ")(` + podNames + `)`),
		pattern: &scan.Pattern{
			All: []string{
				"CreateContainerError|RunContainerError|CreateContainerConfigError|ErrImagePull:|ErrImageNeverPull|InvalidImageName",
				podPrefixes,
			},
			None:   []string{podRace},
			Regexp: regexp.MustCompile(`(?:pod[=/ ]"?(?:kube-system/)?|for ")` + podNames + `.*(?:Error|Err\w+|Name)\W*: `),
		},
	},
	{
		severity: severityBlocking, component: fault.ComponentRuntime,
		pattern: signature.Message("failed to pull image",
			"401 Unauthorized|403 Forbidden|no basic auth credentials|authorization failed",
			"/kube-apiserver|/kube-controller-manager|/kube-scheduler|/kube-proxy|/pause:|/etcd:|/coredns"),
	},
	{
		severity: severityBlocking, component: fault.ComponentNode,
		pattern: buildPattern("is not allowed to modify node|cannot modify node|" +
			"can only access node lease with the same name|" +
			"can only access CSINode with the same name"),
	},
	{
		severity: severityBlocking, component: fault.ComponentNode,
		pattern: &scan.Pattern{
			All:  []string{"Unable to register node", "forbidden|Unauthorized|x509:|is invalid"},
			None: []string{"system:anonymous"},
		},
	},
	{
		severity: severityBlocking, component: fault.ComponentEtcd,
		pattern: signature.Message("database space exceeded|alarm:NOSPACE|alarm:CORRUPT|etcdserver: corrupt cluster|" +
			"cluster ID mismatch|Peer URLs already exists|etcdserver: unhealthy cluster|not enough started members"),
	},
	{
		severity: severityBlocking, component: fault.ComponentServices,
		pattern: buildPattern("Failed to execute iptables-restore|Failed to ensure chain|nftables sync failed|"+
			"can't use the IPVS proxier|unable to create proxier|can't initialize iptables table",
			"xtables lock|initialize ip6tables table"),
	},
	{
		severity: severityBlocking, scope: scopeNotForeign,
		pattern: signature.Message("authentication handshake failed", ":2379", "x509:|remote error: tls"),
	},
	{
		severity: severityUnreachable, component: fault.ComponentKubelet,
		pattern: signature.Message("Error from server|error dialing backend|unable to upgrade connection|error sending request",
			":10250|error dialing backend|pod does not exist|the server could not find the requested resource pods/log"),
	},
	{
		severity: severityUnreachable, component: fault.ComponentEtcd,
		pattern: signature.Message("etcdserver: no leader|failed to publish local member|etcdserver: publish error|" +
			"etcdserver: request timed out|quorum is not active"),
	},
	{
		severity: severityConsequence, component: fault.ComponentServices, isCommonAtStart: true,
		// The API server's Service has the first address of the range.
		pattern: &scan.Pattern{
			All: []string{"0.1:443: i/o timeout|0.1:443: connect:|0.1:443: getsockopt:",
				"10.96.0.1:443|0.1:443/api|0.1:443/version"},
			None: []string{"127.0.0.1:443"},
		},
	},
	{severity: severityConsequence, scope: scopeNotForeign, pattern: signature.Message(leaseLost)},
	{
		severity: severityConsequence, component: fault.ComponentRuntime,
		// A kubelet that has just started reports the largest duration.
		pattern: buildPattern("pleg was last seen active", "active 2562047h"),
	},

	// The status of a component shows that it fails.
	{
		severity: severityConsequence, subject: regexp.MustCompile(`pod[= ](` + podNames + `)`),
		pattern: signature.Message("restarting failed container",
			prefixPhrases("pod=", podPrefixes)+"|"+prefixPhrases("in pod ", podPrefixes)),
	},
	{
		severity: severityConsequence, scope: scopeDescribed,
		pattern: buildPattern("Back-off restarting failed container|Reason: CrashLoopBackOff|"+
			"Reason: RunContainerError", "in pod"),
	},
	buildStatusForm(`(?:^|\s)(`+podNames+`)\S*\s+\d+/\d+\s+(?:Init:)?(?:`+failedStates+`)\b`,
		prefixPhrases("/1", failedStates)+"|"+prefixPhrases("/2", failedStates)+"|"+prefixPhrases("/3", failedStates)+"|"+
			prefixPhrases("Init:", failedStates), podPrefixes),
	// `crictl ps -a` also lists the containers that a reboot stopped, and `docker ps -a` their status 255 or 137.
	buildStatusForm(`(?:seconds?|minutes?) ago\s+Exited\s+(`+podNames+`)\S*\s+(?:[3-9]|\d\d+)\s`, "ago Exited", podPrefixes),
	buildStatusForm(`Exited \(1\) .*(?:seconds?|minutes?) ago\s+k8s_(`+podNames+`)`, "Exited (1)", "k8s"),
	{
		severity: severityConsequence, subject: unitName, // systemctl status
		pattern: signature.MessageMatching(`\(code=(?:exited, status=[1-9]|killed|dumped)`,
			"Result: exit-code|Result: signal|Result: core-dump|Result: start-limit",
			"kubelet.service|containerd.service|crio.service|etcd.service"),
	},

	// A component is degraded.
	{
		severity: severityDegraded, component: fault.ComponentKubelet, isCommonAtStart: true,
		pattern: buildPattern("unable to ensure pod container exists", podRace),
	},
	{
		severity: severityDegraded, component: fault.ComponentRuntime,
		pattern: buildPattern("OCI runtime create failed|failed to create shim task", podRace,
			// These are mistakes in a pod's image or spec.
			"exec:|error mounting|rootfs_linux.go|chdir to cwd|memory limit too low|setenv:|unable to find user"),
	},
	{
		severity: severityDegraded, component: fault.ComponentCNI, isCommonAtStart: true,
		pattern: buildPattern("failed to destroy network for sandbox|failed to teardown pod", podRace),
	},
	{
		severity: severityDegraded, scope: scopeNode, isCommonAtStart: true, // A load balancer accepts, and has no backend.
		pattern: signature.Message(": EOF|connection reset by peer", "6443/api|8443/api"),
	},
	{
		severity: severityDegraded, component: fault.ComponentEtcd, minCount: 3, isCommonAtStart: true,
		pattern: signature.Message("is starting a new election"),
	},
	{
		severity: severityDegraded, component: fault.ComponentNode,
		pattern: signature.Message("Unable to register node", signature.NetworkFailure),
	},
	{
		severity: severityDegraded, component: fault.ComponentRuntime,
		pattern: signature.Message("Container runtime sanity check failed"),
	},
	{
		severity: severityDegraded, component: fault.ComponentDNS, minCount: 5, isCommonAtStart: true,
		pattern: signature.Message("plugin/ready: Still waiting on|plugin/ready: Plugins not ready"),
	},
	{
		severity: severityDegraded, component: fault.ComponentEtcd,
		pattern: signature.Message("failed to send out heartbeat on time|is likely overloaded|leader is overloaded likely|" +
			"timed out waiting for read index response|slow fdatasync|wal: sync duration of|prober detected unhealthy status|" +
			"health check for peer|failed to reach the peer"),
	},
	{
		severity: severityDegraded, component: fault.ComponentEtcd, // Healthy members log delays below 2 s.
		pattern: signature.MessageMatching(`took too long(?: \(|","took":")(?:[2-9]|\d\d+|\d+m\d+)(?:\.\d+)?s`,
			"took too long"),
	},
	{
		severity: severityDegraded, component: fault.ComponentEtcd, minCount: 3, isCommonAtStart: true,
		pattern: signature.Message("took too long", "etcdserver"),
	},
	{
		severity: severityDegraded, component: fault.ComponentCNI, isCommonAtStart: true,
		pattern: signature.Message("BIRD is not ready|BGP not established|felix is not ready|Felix is not live"),
	},
	{
		severity: severityDegraded, component: fault.ComponentDNS, isCommonAtStart: true,
		pattern: signature.Message("plugin/errors", "i/o timeout|no route to host|connection refused|network is unreachable"),
	},
	{
		severity: severityDegraded, component: fault.ComponentKubelet,
		pattern: signature.Message("no serving certificate available for the kubelet"),
	},
}

const leaseLost = "leaderelection lost|leader election lost|failed to renew lease"

// Patterns that qualify a message of any form.
var (
	// unreachableServer lowers a failure to severityUnreachable.
	unreachableServer = signature.Message(signature.APIServer+"|:2379|:2380|:8443|0.1:443|0.1]:443",
		signature.NetworkFailure)
	// statesNoCause lowers a failure to severityConsequence.
	statesNoCause = buildPattern("timed out waiting for the condition|deadline exceeded|DeadlineExceeded|" +
		"Some fatal errors occurred|" +
		"couldn't initialize a Kubernetes cluster|could not initialize a Kubernetes cluster|is not healthy after|" +
		"failed while waiting for the|10248/healthz|" + leaseLost)
	// noPhaseError is the last line of a recent kubeadm, which has printed the errors before.
	noPhaseError = signature.MessageMatching(
		`(?m)error execution phase [\w/-]+(?:: preflight checks failed)?\s*$`, "error execution phase")
	// clientError marks the fatal lines of crictl and other clients, which are not components.
	clientError = signature.Message("FATA[0000] unable to determine|connect: permission denied|No help topic|" +
		"Incorrect Usage|" +
		"an error occurred when try to find|ID cannot be empty")

	// structuredError is levelError in a format other than klog's.
	structuredError = signature.Message("level=error|level:error")
	// persistentCause makes an error a persistentError.
	persistentCause = buildPattern("permission denied|operation not permitted|not supported|x509:|bad certificate|"+
		"Unauthorized|address already in use|read-only file system|input/output error|no space left|cannot allocate memory|"+
		"too many open files|corrupt|private key does not match|is forbidden|does not allow access|invalid argument|"+
		"table does not exist|no such device", routineError)
)

// routineError marks the errors of a healthy node that starts, or deletes a pod.
const routineError = "system:anonymous|system:kube-scheduler|system:kube-controller-manager|no relationship found|" +
	"is being terminated|no PriorityClass|error looking up service account|waiting for caches|" +
	"ip6tables|IPv6|" + signature.PullFailed + "|" + signature.OptionalPlugin + "|" + podRace + "|webhook|exceeded quota|" +
	"violates PodSecurity|ExecSync|MountVolume|Failed to get system container stats|RLIMIT|metrics.k8s.io|" +
	"TLS handshake error"

var qualifiers = []*scan.Pattern{
	unreachableServer, statesNoCause, noPhaseError, clientError, structuredError, persistentCause,
	signature.KubeadmSucceeded,
}
