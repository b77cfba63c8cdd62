package signature

import (
	"github.com/nodemend/nodemend/fixers/internal/addon"
)

// EtcdRestarted is a row of `kubectl get pods` for an etcd that restarted within minutes.
var EtcdRestarted = MessageMatching(`etcd\S*\s+[01]/1\s+\w+\s+[1-9]\d*\s+(?:\(\d+[ms]\w* ago\)|\d+[ms])`, "etcd", ReadyColumn)

const AccessDenied = "pull access denied|repository does not exist|requested access to the resource is denied"

// OtherObject marks the API server's validation error for the name of any object.
const OtherObject = "is invalid|metadata.name|spec."

// NotLowerCase lists the phrases of Kubernetes' validation error for names.
const NotLowerCase = "must consist of lower case|must be lowercase letters|a DNS-1123 subdomain|RFC 1123 subdomain"

// Terms that the signatures of several faults share. A failed pull has the same
// prefix for every cause, and its suffix distinguishes them.
const (
	// PullFailed starts a failed pull by kubeadm, the kubelet, containerd, CRI-O or Docker.
	PullFailed = "failed to pull image|failed to pull and unpack|failed pulling image|pulling image:|pulling image failed|" +
		"PullImage|ErrImagePull|failed to resolve reference|failed to resolve image|error pulling image|" +
		"trying next host|failed to do request: Head|image pull failed|pull image failed|failed to copy: httpReadSeeker|/v1/_ping|" +
		"failed to get sandbox image|pull sandbox image|" +
		"pinging container registry|pinging docker registry|initializing source docker:|" +
		"Error response from daemon: Get|Error response from daemon: Head|Error response from daemon: manifest|" +
		"https://registry.k8s.io/v2/|https://k8s.gcr.io/v2/|https://gcr.io/v|https://registry-1.docker.io/v2/|" +
		"https://quay.io/v2/|docker.pkg.dev/v2/"
	// SandboxPull marks a pull as the runtime's own, of its pause image. Only
	// dockershim says "failed pulling image", and only of that image.
	SandboxPull = "failed to get sandbox image|pull sandbox image|failed pulling image|creating pod sandbox with name|" +
		"RunPodSandbox|create pod sandbox|CreatePodSandbox|for POD with ErrImagePull|for POD with ImagePullBackOff"
	NetworkFailure = "i/o timeout|handshake timeout|connection refused|connection timed out|connection reset by peer|" +
		"no such host|server misbehaving|failure in name resolution|network is unreachable|no route to host|dial tcp|" +
		"Client.Timeout exceeded|request canceled while waiting|deadline exceeded|timeout awaiting response|" +
		": EOF|unexpected EOF|Service Unavailable|Bad Gateway|Gateway Timeout|: Try again"
	ImageAbsent = "manifest unknown|: not found|code = NotFound|404 Not Found|name unknown|repository not found|" +
		"not found in repository|not found: manifest|not found: does not exist|unknown: repository|unknown: artifact"
	UntrustedServer = "x509:|server gave HTTP response to HTTPS client|does not look like a TLS handshake"
	ProxyFailure    = "proxyconnect|Proxy Authentication Required|socks connect tcp"
	WrongPlatform   = "no match for platform|no matching manifest for|no image found in manifest list for|" +
		"no image found in image index for"
	// PullFailedLocally marks a pull that failed on the node's side of the network.
	PullFailedLocally = "failed to extract layer|no space left on device|dial unix|unknown service runtime|" +
		"Cannot connect to the Docker daemon|content digest"

	// UnknownCRIService is gRPC's answer when the runtime does not serve the CRI version asked for.
	UnknownCRIService = "unknown service runtime.v1|runtime API is not implemented|image API is not implemented"
	// OptionalPlugin names the containerd plugins that fail to load on healthy hosts.
	OptionalPlugin = "aufs|btrfs|zfs|devmapper|blockfile|erofs|tracing|otlp"

	// CNIDirectoryRemoved is containerd's event for the removal of the directory itself, which ends its watch.
	CNIDirectoryRemoved = "fs change event(REMOVE /etc/cni/net.d) error=|fs change event(/etc/cni/net.d: REMOVE)"

	// OutsideValidity is x509's error for a certificate that is expired or not yet valid.
	OutsideValidity = "certificate has expired or is not"
	// KubectlFailed starts kubectl's reports of a server that it cannot use.
	KubectlFailed = "Unable to connect to the server|get current server API group list|failed to download openapi|" +
		"Kubernetes cluster unreachable"
	// Discovery marks kubeadm join's first request to the cluster.
	Discovery = "configmaps/cluster-info|request cluster info|request the cluster-info|validate the identity of the API Server"
	// Joining marks any request of kubeadm join, in its earliest releases too.
	Joining = Discovery + "|Endpoint check failed|failed to check server version"
	// AfterDiscovery marks the next request of kubeadm join. Discovery has reached the port,
	// so a failure here is about the address that cluster-info gave.
	AfterDiscovery = "configmaps/kubeadm-config"
	// HealthProbe marks kubeadm's wait for an endpoint that may never have answered.
	HealthProbe = "HTTP Trace|/livez|/healthz"
	// APIServer marks a request to the API server on its usual port, or that of its load balancer.
	APIServer = ":6443|:16443"
	// ReadyColumn marks a row of `kubectl get pods`. The kubelet's log has the same pods and states.
	ReadyColumn = "0/1|1/1|0/2|1/2|2/2|0/3|1/3|2/3|3/3|0/4|1/4|2/4|3/4|4/4"
	// OtherServer marks TLS errors that are not about the cluster's own certificates.
	OtherServer = PullFailed + "|calling webhook|/v2/|helm.sh|chart repository|dl.k8s.io|github.com/repos"
)

var (
	KubeadmSucceeded = Message("has initialized successfully|This node has joined the cluster")
	// KubeadmTimedOut is the error of init and join when the kubelet or the control plane does not start.
	KubeadmTimedOut = Message("kubelet isn't running or healthy|kubelet is not healthy after|Initial timeout of 40s passed|" +
		"timed out waiting for the condition|couldn't initialize a Kubernetes cluster|API server is not healthy after|" +
		"error execution phase wait-control-plane|error execution phase kubelet-start|phase kubelet-wait-bootstrap|" +
		"could not initialize a Kubernetes cluster|10248/healthz failed with error|10248/healthz returned error")
	KubeletHealthCheckFailed = Message("kubelet isn't running or healthy|kubelet is not healthy after|" +
		"10248/healthz failed with error|10248/healthz returned error")
	// KubeletStarted comes after the kubelet has checked its flags, swap, the cgroup
	// version and driver, and the runtime. A journal keeps the starts that failed before.
	KubeletStarted  = Message("Starting kubelet main sync loop")
	NodeBecameReady = Message("as it just became ready|event=NodeReady|Recording NodeReady event")
)

// PodRow matches a row of `kubectl get pods` with one of the names in one of the states.
func PodRow(names, states string) string {
	return `(?:^|[^\w-])(?:` + names + `)-\S+\s+\d+/\d+\s+(?:Init:)?(?:` + states + `)\b`
}

// NetworkAddOn names the pods of the usual network add-ons.
var NetworkAddOn = addon.BuildPodNamePattern()
