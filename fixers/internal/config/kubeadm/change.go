package kubeadm

import (
	"errors"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/edit"
)

// The functions here edit a file's content in place, as package edit does.

const kubeletKind = "KubeletConfiguration"

var kubeletArgs = []string{"nodeRegistration", "kubeletExtraArgs"}

// nodeKinds are the kinds of which kubeadm init or join requires one.
var nodeKinds = []string{"InitConfiguration", "ClusterConfiguration", "JoinConfiguration", "MasterConfiguration", "NodeConfiguration"}

var errNoKubeadmDocument = errors.New("it has no InitConfiguration, ClusterConfiguration or JoinConfiguration")

// checkEditable returns an error unless data is a valid kubeadm configuration,
// so that no other file is edited or extended as if it were one.
func checkEditable(data []byte) error {
	docs, err := edit.ParseYAML(data)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(docs, func(d edit.YAMLDocument) bool {
		return strings.HasPrefix(d.Text("apiVersion"), kubeadmGroup) && slices.Contains(nodeKinds, d.Text("kind"))
	}) {
		return errNoKubeadmDocument
	}
	return nil
}

// findDocument returns the first document of the first of these kinds that the file has.
func findDocument(data []byte, kinds ...string) (edit.YAMLDocument, bool) {
	docs, _ := edit.ParseYAML(data) // Parse and checkEditable report a syntax error
	for _, kind := range kinds {
		if i := slices.IndexFunc(docs, func(d edit.YAMLDocument) bool { return d.Text("kind") == kind }); i >= 0 {
			return docs[i], true
		}
	}
	return edit.YAMLDocument{}, false
}

func findNodeDocument(data []byte) (edit.YAMLDocument, bool) {
	return findDocument(data, "InitConfiguration", "JoinConfiguration")
}

// FindKubeletDocument returns the file's KubeletConfiguration, if it has one.
func FindKubeletDocument(data []byte) (edit.YAMLDocument, bool) {
	return findDocument(data, kubeletKind)
}

// ensureNodeDocument returns the content with a document that describes the node, and its index.
func ensureNodeDocument(data []byte) ([]byte, int, error) {
	if err := checkEditable(data); err != nil {
		return nil, 0, err
	}
	if cluster, found := findDocument(data, "ClusterConfiguration"); found {
		if _, found := findNodeDocument(data); !found {
			data = edit.AddYAMLDocument(data, cluster.Text("apiVersion"), "InitConfiguration")
		}
	}
	node, found := findNodeDocument(data)
	if !found {
		return nil, 0, errNoKubeadmDocument
	}
	return data, node.Index, nil
}

// SetCRISocket chooses the node's runtime, as a URL.
func SetCRISocket(data []byte, endpoint string) ([]byte, error) {
	data, doc, err := ensureNodeDocument(data)
	if err != nil {
		return nil, err
	}
	return edit.SetYAML(data, doc, []string{"nodeRegistration", "criSocket"}, endpoint)
}

// IgnorePreflight turns the errors of one preflight check into warnings.
func IgnorePreflight(data []byte, check string) ([]byte, error) {
	data, doc, err := ensureNodeDocument(data)
	if err != nil {
		return nil, err
	}
	return edit.AddYAMLItem(data, doc, []string{"nodeRegistration", "ignorePreflightErrors"}, check)
}

// SetKubeletBool sets a key of the KubeletConfiguration, and adds that
// document if there is none.
func SetKubeletBool(data []byte, key []string, on bool) ([]byte, error) {
	if _, found := FindKubeletDocument(data); !found {
		if err := checkEditable(data); err != nil {
			return nil, err
		}
		data = edit.AddYAMLDocument(data, "kubelet.config.k8s.io/v1beta1", kubeletKind)
	}
	doc, _ := FindKubeletDocument(data)
	return edit.SetYAML(data, doc.Index, key, on)
}

// RemoveKubeletKey deletes a key of the KubeletConfiguration, if it is there.
func RemoveKubeletKey(data []byte, key []string) ([]byte, error) {
	doc, found := FindKubeletDocument(data)
	if !found {
		return data, checkEditable(data)
	}
	return edit.RemoveYAMLEntry(data, doc.Index, key)
}

// ChangeKubeletArg gives each use of one of the kubelet's extra flags a new
// value, as a function of the old. An empty value removes the flag.
func ChangeKubeletArg(data []byte, name string, change func(value string) string) ([]byte, error) {
	doc, found := findNodeDocument(data)
	if !found {
		return data, checkEditable(data)
	}
	// From the end, so that a list keeps the indexes that are still to come.
	for _, key := range slices.Backward(doc.Keys(kubeletArgs...)) {
		entry := slices.Concat(kubeletArgs, []string{key})
		written, value := key, entry
		if listed := doc.Text(slices.Concat(entry, []string{"name"})...); listed != "" {
			written, value = listed, slices.Concat(entry, []string{"value"})
		}
		if strings.ReplaceAll(written, "_", "-") != name {
			continue
		}
		var err error
		if changed := change(doc.Text(value...)); changed == "" {
			data, err = edit.RemoveYAMLEntry(data, doc.Index, entry)
		} else {
			data, err = edit.SetYAML(data, doc.Index, value, changed)
		}
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}
