package input

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/node"
)

// kubeadmFlags holds the flags that every release of kubeadm writes and that a component
// needs, with their default values. PKI stands for certificatesDir, and "" for a value that
// differs between clusters.
var kubeadmFlags = map[string]map[string]string{
	"etcd": {
		"advertise-client-urls": "", "initial-advertise-peer-urls": "", "initial-cluster": "", "name": "",
		"listen-client-urls": "", "listen-metrics-urls": "", "listen-peer-urls": "", "data-dir": "/var/lib/etcd",
		"cert-file": "PKI/etcd/server.crt", "key-file": "PKI/etcd/server.key", "trusted-ca-file": "PKI/etcd/ca.crt",
		"peer-cert-file": "PKI/etcd/peer.crt", "peer-key-file": "PKI/etcd/peer.key", "peer-trusted-ca-file": "PKI/etcd/ca.crt",
	},
	node.APIServerName: {
		"advertise-address": "", "service-cluster-ip-range": "", "service-account-issuer": "",
		"secure-port": "6443", "allow-privileged": "true", "authorization-mode": "Node,RBAC",
		"etcd-servers": "https://127.0.0.1:2379", "etcd-cafile": "PKI/etcd/ca.crt",
		"etcd-certfile": "PKI/apiserver-etcd-client.crt", "etcd-keyfile": "PKI/apiserver-etcd-client.key",
		"client-ca-file": "PKI/ca.crt", "tls-cert-file": "PKI/apiserver.crt", "tls-private-key-file": "PKI/apiserver.key",
		"service-account-key-file": "PKI/sa.pub", "service-account-signing-key-file": "PKI/sa.key",
		"kubelet-client-certificate": "PKI/apiserver-kubelet-client.crt", "kubelet-client-key": "PKI/apiserver-kubelet-client.key",
		"proxy-client-cert-file": "PKI/front-proxy-client.crt", "proxy-client-key-file": "PKI/front-proxy-client.key",
		"requestheader-client-ca-file": "PKI/front-proxy-ca.crt",
	},
	"kube-controller-manager": {
		"kubeconfig": "/etc/kubernetes/controller-manager.conf", "bind-address": "127.0.0.1",
		"authentication-kubeconfig": "/etc/kubernetes/controller-manager.conf",
		"authorization-kubeconfig":  "/etc/kubernetes/controller-manager.conf",
		"controllers":               "*,bootstrapsigner,tokencleaner", "use-service-account-credentials": "true",
		"client-ca-file": "PKI/ca.crt", "root-ca-file": "PKI/ca.crt", "service-account-private-key-file": "PKI/sa.key",
		"cluster-signing-cert-file": "PKI/ca.crt", "cluster-signing-key-file": "PKI/ca.key",
	},
	"kube-scheduler": {
		"kubeconfig": "/etc/kubernetes/scheduler.conf", "bind-address": "127.0.0.1",
		"authentication-kubeconfig": "/etc/kubernetes/scheduler.conf",
		"authorization-kubeconfig":  "/etc/kubernetes/scheduler.conf",
	},
}

// describeDeviations lists what kubeadm's manifest of component has otherwise than m.
func (m manifest) describeDeviations(n *node.Node, component string) []string {
	flags := map[string]setting{}
	for _, flag := range m.listFlags() {
		flags[flag.name] = flag
	}
	var deviations []string
	if err := m.file.FindUnknownField[corev1.Pod](); err != nil {
		deviations = append(deviations, err.Error())
	}
	expectedFlags := kubeadmFlags[component]
	for _, name := range slices.Sorted(maps.Keys(expectedFlags)) {
		expected := strings.Replace(expectedFlags[name], "PKI", getCertificatesDirectory(n), 1)
		if flag, isSet := flags[name]; !isSet {
			deviations = append(deviations, fmt.Sprintf("%s lacks --%s, which kubeadm sets", m.Path, name))
		} else if expected != "" && flag.value != expected {
			deviations = append(deviations, fmt.Sprintf("%s, where kubeadm's default is %s", flag, expected))
		}
	}
	if !m.Spec.HostNetwork {
		deviations = append(deviations, m.Path+" lacks hostNetwork: true, which kubeadm sets")
	}
	if command := m.Spec.Containers[0].Command; len(command) == 0 || path.Base(command[0]) != component {
		deviations = append(deviations, fmt.Sprintf("%s: the command is not %s",
			m.findOrigin("spec", "containers", "0", "command"), component))
	}
	for index, mount := range m.Spec.Containers[0].VolumeMounts {
		if hostPath := m.findHostPath(path.Clean(mount.MountPath)); hostPath != "" &&
			hostPath != path.Clean(mount.MountPath) {
			deviations = append(deviations, fmt.Sprintf("%s: the volume %s has the hostPath %s and the mountPath %s",
				m.findOrigin("spec", "containers", "0", "volumeMounts",
					strconv.Itoa(index)), mount.Name, hostPath, mount.MountPath))
		}
	}
	return deviations
}

// getCertificatesDirectory prefers the default directory to one that a possibly wrong flag implies.
func getCertificatesDirectory(n *node.Node) string {
	if directory := node.KubernetesDirectory + "/pki"; n.Files.Exists(directory + "/sa.key") {
		return directory
	}
	return node.GetCertificatesDirectory(n)
}
