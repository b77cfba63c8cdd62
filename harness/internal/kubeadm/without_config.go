package kubeadm

// The declarations here give a container node the settings of kubeadm-config.yaml
// when kubeadm runs without that file.

// RenderKubeletFlags returns the content of /etc/default/kubelet.
func RenderKubeletFlags(opts Options) string {
	flags := "--fail-swap-on=false --oom-score-adj=0 --image-gc-high-threshold=100 " +
		"--eviction-hard=nodefs.available<0%,imagefs.available<0%,nodefs.inodesFree<0%"
	if opts.RejectsCgroupV1() {
		flags += " --fail-cgroupv1=false"
	}
	return "KUBELET_EXTRA_ARGS=" + flags + "\n"
}

// ConfigureKubeProxyScript keeps kube-proxy from setting the host's conntrack limit and its own OOM score.
const ConfigureKubeProxyScript = `kubectl -n kube-system get configmap kube-proxy -o yaml |
	sed 's/maxPerCore: null/maxPerCore: 0/; s/oomScoreAdj: null/oomScoreAdj: 0/' | kubectl replace -f -
kubectl -n kube-system delete pod -l k8s-app=kube-proxy --now --wait=false`

// WriteTuningPatchesScript writes the config's settings that save time as patches, for a
// command with --patches /etc/kubernetes/patches.
const WriteTuningPatchesScript = `write_patch() {
	echo '[{"op": "add", "path": "/spec/containers/0/command/-", "value": "'"$2"'"}]' >"/etc/kubernetes/patches/$1+json.json"
}
write_patch kube-controller-manager --leader-elect=false
write_patch kube-scheduler --leader-elect=false
write_patch etcd --unsafe-no-fsync=true`
