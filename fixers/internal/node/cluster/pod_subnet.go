package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/edit"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// netConfKey is the ConfigMap key under which flannel and similar add-ons keep their network.
const netConfKey = "net-conf.json"

// AddOnNetwork is the range in which an add-on expects each node's podCIDR.
type AddOnNetwork struct {
	Prefix netip.Prefix
	// Origin names the file or object that sets Prefix.
	Origin string

	// ConfigMap and Pod, which is on this node, are set for an add-on in the cluster.
	ConfigMap string
	Pod       *corev1.Pod
	// Manifest is set for an add-on that is yet to be applied.
	Manifest *node.InputFile
}

// appendNetwork appends network with the prefix that the net-conf.json in text sets, if any.
func appendNetwork(networks []AddOnNetwork, network AddOnNetwork, text string) ([]AddOnNetwork, error) {
	var config struct{ Network netip.Prefix }
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return nil, fmt.Errorf("%s: %s: %w", network.Origin, netConfKey, err)
	}
	if network.Prefix = config.Network; network.Prefix.IsValid() {
		networks = append(networks, network)
	}
	return networks, nil
}

// ListAddOnNetworks returns the networks in the user's manifests, and in the ConfigMaps
// that add-on pods on this node mount.
func ListAddOnNetworks(ctx context.Context, n *node.Node) ([]AddOnNetwork, error) {
	networks, err := listManifestNetworks(n)
	if err != nil {
		return nil, err
	}
	pods, err := GetAddOnPods(n)
	if errors.As(err, new(host.NotApplicableError)) && len(networks) > 0 {
		return networks, nil
	} else if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		configMaps, err := FetchMountedConfigMaps(ctx, n, pod)
		if err != nil {
			return nil, err
		}
		for _, configMap := range configMaps {
			text, found := configMap.Data[netConfKey]
			if !found {
				continue
			}
			origin := "the ConfigMap " + pod.Namespace + "/" + configMap.Name
			networks, err = appendNetwork(networks, AddOnNetwork{Origin: origin, ConfigMap: configMap.Name, Pod: &pod}, text)
			if err != nil {
				return nil, err
			}
		}
	}
	return networks, nil
}

func listManifestNetworks(n *node.Node) ([]AddOnNetwork, error) {
	var networks []AddOnNetwork
	for _, manifest := range n.Manifests {
		data, err := manifest.Read(n.Files)
		if err != nil {
			return nil, err
		}
		documents, err := edit.ParseYAML(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.Path, err)
		}
		for _, document := range documents {
			value := document.Get("data", netConfKey)
			if value == nil {
				continue
			}
			origin := fmt.Sprintf("%s:%d", manifest.Path, value.Line)
			networks, err = appendNetwork(networks, AddOnNetwork{Origin: origin, Manifest: &manifest}, value.Value)
			if err != nil {
				return nil, err
			}
		}
	}
	return networks, nil
}

// FetchMountedConfigMaps returns the existing ConfigMaps that are volumes of pod.
func FetchMountedConfigMaps(ctx context.Context, n *node.Node, pod corev1.Pod) ([]*corev1.ConfigMap, error) {
	var configMaps []*corev1.ConfigMap
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap == nil {
			continue
		}
		name := volume.ConfigMap.Name
		configMap, err := Fetch[corev1.ConfigMap](ctx, n, "/api/v1/namespaces/"+pod.Namespace+"/configmaps/"+name)
		if errors.Is(err, kubeapi.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		configMap.Name = name
		configMaps = append(configMaps, configMap)
	}
	return configMaps, nil
}

// FetchPodSubnets returns the cluster's pod subnets, which may be none, and the name of
// the file or object that says so.
func FetchPodSubnets(ctx context.Context, n *node.Node) (subnets []netip.Prefix, origin string, err error) {
	list, origin, err := fetchPodSubnetList(ctx, n)
	if err != nil || list == "" {
		return nil, origin, err
	}
	for text := range strings.SplitSeq(list, ",") {
		subnet, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return nil, origin, fmt.Errorf("%s: the pod subnet is invalid: %w", origin, err)
		}
		subnets = append(subnets, subnet)
	}
	return subnets, origin, nil
}

func fetchPodSubnetList(ctx context.Context, n *node.Node) (list, origin string, err error) {
	if controllerManager, found := node.FindStaticPod(n, "kube-controller-manager"); found {
		return controllerManager.GetFlag("cluster-cidr"), controllerManager.Path, nil
	}
	if RequireMember(n) != nil {
		config, err := node.GetKubeadmConfig(n)
		if err != nil {
			return "", "", err
		}
		if node.IsInitByFlags(config) {
			return config.PodSubnet.Value, cmp.Or(config.PodSubnet.Origin.Path, config.Source), nil
		}
		_, hasDocument := node.FindDocument(config, "ClusterConfiguration")
		if config.KubeKey4 || !hasDocument && !config.KubeKey {
			return "", "", host.NotApplicableError("no kubeadm config names the cluster's pod subnet")
		}
		return config.PodSubnet.Value, config.Path, nil
	}
	configMap, err := Fetch[corev1.ConfigMap](ctx, n, "/api/v1/namespaces/kube-system/configmaps/kubeadm-config")
	if err != nil {
		return "", "", err
	}
	origin = "the ConfigMap kube-system/kubeadm-config"
	text := configMap.Data["ClusterConfiguration"]
	if text == "" {
		return "", "", errors.New(origin + " has no ClusterConfiguration")
	}
	config, err := kubeadm.Parse(origin, []byte(text))
	if err != nil {
		return "", "", err
	}
	return config.PodSubnet.Value, origin, nil
}
