package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/scan"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// noisePatterns lists the messages that look like errors but identify no cause.
var noisePatterns = []struct {
	pattern *scan.Pattern
	reason  string
}{
	{
		signature.Message("Error getting node|Error getting the current node from lister|failed to get node info", "not found"),
		"A consequence: the kubelet logs this until it has registered with the API server, whatever delays that.",
	},
	{
		signature.Message("6443: connect: connection refused|6443: getsockopt: connection refused|6443 was refused"),
		"A consequence: nothing listens at this address. Either it is not the API server's, or the API server is " +
			"not running, and the kubelet's and the runtime's logs say why.",
	},
	{
		signature.Message("timed out waiting for the condition|Initial timeout of 40s passed|is not healthy after"),
		"A consequence: a timeout expired, and the message does not give the cause.",
	},
	{
		signature.Message("10248/healthz", "connection refused|deadline exceeded"),
		"A consequence: the kubelet is not running. Its log says why.",
	},
	{
		signature.Message("Kubelet stopped posting node status"),
		"A consequence: the kubelet is down or cannot reach the API server. Its log says which.",
	},
	{
		signature.Message("Error: ImagePullBackOff|Error: ErrImagePull"),
		"A consequence: the pod's \"Failed to pull image\" event says why.",
	},
	{
		signature.Message("required cgroups disabled"),
		"kubeadm prints this guess after every timeout. It has not checked cgroups.",
	},
	{
		signature.Message("of the container runtime is inconsistent"),
		"Harmless as long as the runtime can pull its own sandbox image.",
	},
	{
		signature.Message("using default endpoints|dial unix /var/run/dockershim.sock"),
		"Harmless: without /etc/crictl.yaml, crictl tries each known socket in turn.",
	},
	{
		signature.Message("skip loading plugin|skip plugin|failed to load plugin|could not use snapshotter",
			signature.OptionalPlugin),
		"Harmless: containerd skips the plugins that this host does not use.",
	},
	{
		signature.Message("WARNING IsDockerSystemdCheck"),
		"Harmless as long as the kubelet uses the same cgroup driver as Docker.",
	},
	{
		signature.Message("has been deprecated|is deprecated|deprecated API spec|are now deprecated"),
		"Harmless for now: what is deprecated still works.",
	},
	{
		signature.Message("could not fetch a Kubernetes version from the internet|remote version is much newer"),
		"Harmless: kubeadm falls back to its own version.",
	},
	{
		signature.Message("failed to load kubelet config file", "/var/lib/kubelet/config.yaml", "no such file"),
		"Normal before kubeadm init or join, which writes the file. The kubelet restarts until then.",
	},
	{
		signature.Message("invalid capacity 0 on image filesystem|unable to find data in memory cache"),
		"Harmless at start: the kubelet has no disk statistics yet.",
	},
	{
		signature.Message("container factory failed"),
		"Harmless: at each start, the kubelet's cAdvisor tries every runtime that it knows.",
	},
	{
		signature.Message("pleg has yet to be successful|status check may not have completed yet"),
		"Harmless at start: the kubelet has not asked the runtime yet.",
	},
	{
		signature.Message("10.96.0.1:443", "i/o timeout|no route to host|connection refused"),
		"A consequence: a pod cannot reach the API server's Service. Look at kube-proxy, the firewall and the pod network.",
	},
	{
		signature.Message("WARNING FileExisting|missing optional cgroups"),
		"Harmless: kubeadm continues without it.",
	},
}

const resolvedReason = "Resolved: a later line shows that the node recovered."

// findNoise returns the noise in the order of the input, with the signatures that the
// node recovered from, and without lines that are evidence.
func findNoise(tally *scan.Tally, recovered []match, resolved []*failure, causes []Cause) []Noise {
	type noiseMatch struct {
		*scan.Hit
		reason string
	}
	var all []noiseMatch
	for _, n := range noisePatterns {
		if hit := tally.Hits[n.pattern]; hit != nil {
			all = append(all, noiseMatch{hit, n.reason})
		}
	}
	for _, s := range recovered {
		all = append(all, noiseMatch{s.Hit, resolvedReason})
	}
	for _, f := range resolved[:min(len(resolved), maxEvidence)] {
		all = append(all, noiseMatch{&scan.Hit{Count: f.count, First: f.firstIndex, Excerpts: f.excerpts}, resolvedReason})
	}
	slices.SortStableFunc(all, func(a, b noiseMatch) int { return cmp.Compare(a.First, b.First) })

	var quoted []string
	for _, c := range causes {
		quoted = append(quoted, c.Evidence...)
	}
	var noise []Noise
	for _, l := range all {
		excerpt := l.Excerpts[0]
		// A line is truncated around each match, so its excerpts differ.
		location := formatEvidence(scan.Excerpt{Source: excerpt.Source, Line: excerpt.Line})
		text := strings.Trim(excerpt.Text, "…")
		isQuoted := slices.ContainsFunc(quoted, func(line string) bool {
			return strings.HasPrefix(line, location) && strings.Contains(line, text[:min(len(text), 40)])
		})
		if !isQuoted {
			quoted = append(quoted, formatEvidence(excerpt))
			noise = append(noise, Noise{Evidence: formatEvidence(excerpt), Repeats: l.Count - 1, Reason: l.reason})
		}
	}
	return noise
}
