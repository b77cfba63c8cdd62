package images

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/node"
)

// findConfiguredSource returns the source that the node's files or the kubeadm command give.
func findConfiguredSource(n *node.Node) (source Source, isConfigured bool) {
	if server, found := node.FindStaticPod(n, "kube-apiserver"); found && len(server.Spec.Containers) > 0 {
		repository, _, release := node.SplitImage(server.Spec.Containers[0].Image)
		return Source{Repository: repository, Release: release, Origin: server.Path}, true
	}
	config, err := node.GetKubeadmConfig(n)
	if err != nil || !config.IsKnown() {
		return Source{}, false
	}
	if err := config.RequireAllFields(); err != nil {
		n.MarkUnknown(err)
		return Source{}, false
	}
	if repository := config.ImageRepository; node.IsExplicit(repository) {
		return Source{Repository: repository.Value, Origin: repository.Origin.String()}, true
	}
	return Source{Repository: node.DefaultImageRepository, Origin: config.Source + ", which names no other"}, true
}

// Source is where kubeadm gets the control plane's images.
type Source struct {
	// Release is "" unless an image shows it.
	Repository, Release string
	// Origin says what shows the repository. It is "" if kubeadm's default is only assumed.
	Origin string
}

// InferSource returns the source that the node's files or the kubeadm command give, or else
// the one that earlier pulls show.
func InferSource(n *node.Node) Source {
	if source, isConfigured := findConfiguredSource(n); isConfigured {
		return source
	}
	// On a member of a cluster, a kube-apiserver image may be a tenant's.
	if n.Files.Exists(node.KubeletKubeconfigPath) {
		return Source{Repository: node.DefaultImageRepository}
	}
	if source, _ := getLastPullSource(n); source.Origin != "" { // it has no error
		return source
	}
	// Images that were pulled in advance show which flags kubeadm will be given.
	localImages, _ := GetLocalImages(n) // recorded by Memoize
	for _, image := range localImages {
		if repository, name, tag := node.SplitImage(image.Name); name == "kube-apiserver" && tag != "" {
			return Source{Repository: repository, Release: tag, Origin: "the images on the node"}
		}
	}
	return Source{Repository: node.DefaultImageRepository}
}

// apiServerPull matches a message of containerd, CRI-O, cri-dockerd or the kubelet about a pull of kube-apiserver.
var apiServerPull = regexp.MustCompile(`[Pp]ull(?:ing)? ?[Ii]mage\W{1,4}([\w.:/-]+)/kube-apiserver:(v[\w.+-]*\w)`)

// getLastPullSource returns the source of the last pull of kube-apiserver in this boot,
// whether or not it succeeded, or the zero value.
var getLastPullSource = node.Memoize(func(ctx context.Context, n *node.Node) (Source, error) {
	n = n.BestEffort() // without a journal, the report says what it assumes
	if !n.IsLive() {
		return Source{}, nil
	}
	for _, unit := range []string{node.GetRuntimeIdentity(n).Unit, node.KubeletUnit} {
		message, _ := n.Query(ctx, host.SearchJournal("_SYSTEMD_UNIT="+unit, apiServerPull.String()))
		if match := apiServerPull.FindStringSubmatch(message); match != nil {
			return Source{Repository: match[1], Release: match[2], Origin: "the last pull in the journal of " + unit}, nil
		}
	}
	return Source{}, nil
})

// GetKubeadmImages lists the images that kubeadm pulls for a control plane.
var GetKubeadmImages = node.Memoize(readKubeadmImages)

// readKubeadmImages passes kubeadm flags, not the configuration file: with a file that
// names no exact release, kubeadm would request one from the internet.
func readKubeadmImages(ctx context.Context, n *node.Node) ([]string, error) {
	config, err := node.GetKubeadmConfig(n)
	if err != nil {
		return nil, err
	}
	source := InferSource(n)
	repository, release := source.Repository, cmp.Or(config.UpgradeVersion, source.Release)
	if node.VersionPattern.FindString(release) == "" {
		version, err := node.GetClusterVersion(n)
		if err != nil || len(version.Components()) < 3 {
			version, err = node.GetVersion(n, "kubeadm")
		}
		if err != nil {
			return nil, err
		}
		release = "v" + version.String()
	}
	output, err := n.Query(ctx, host.ListKubeadmImages(release, repository))
	if err != nil {
		return nil, err
	}
	var refs []string
	for ref := range strings.FieldsSeq(output) {
		repository, name, tag := node.SplitImage(ref)
		switch {
		case slices.Contains(config.SkipPhases, "addon/"+name), name == "etcd" && config.ExternalEtcd:
			continue
		case name == "coredns":
			repository, tag = cmp.Or(config.DNSImageRepository.Value, repository), cmp.Or(config.DNSImageTag.Value, tag)
		case name == "etcd":
			repository, tag = cmp.Or(config.EtcdImageRepository.Value, repository), cmp.Or(config.EtcdImageTag.Value, tag)
		}
		refs = append(refs, node.QualifyImage(repository+"/"+name+":"+tag))
	}
	return refs, nil
}
