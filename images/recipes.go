// Package images holds the recipes of the images that labs run: the node, the
// VM, and the lab's services with every component image in their registry.
// Package build turns a recipe into an image.
package images

import (
	"github.com/nodemend/nodemend/images/assets"
	"github.com/nodemend/nodemend/images/build"
	"github.com/nodemend/nodemend/images/versions"
)

// Base is the Debian image on which every other image is built.
func Base(v versions.Combination) *build.Image { return newBaseImage(v.Debian) }

// Node is a machine with containerd and kubeadm that boots as a kind node.
func Node(v versions.Combination) *build.Image {
	crictl := build.Program{Name: "crictl", Module: versions.CrictlModule, Package: "sigs.k8s.io/cri-tools/cmd/crictl"}
	return &build.Image{
		Name:     "node",
		IsShared: true,
		Files:    assets.MustReadTree("node"),
		Parents:  build.Parents{"SYSTEM": newSystemImage(v)},
		Args:     map[string]string{"KUBERNETES": v.Kubernetes},
		Inputs: []build.Input{
			newLANScriptInput(),
			build.NewKubernetesInput(v.Kubernetes, "kubeadm", "kubelet", "kubectl"),
			build.NewProgramInput(crictl, build.NativeArch),
		},
	}
}

// VM is a container image that boots node under QEMU.
func VM(v versions.Combination, node *build.Image) *build.Image {
	return &build.Image{
		Name:    "vm",
		Files:   assets.MustReadTree("vm"),
		Parents: build.Parents{"NODE": node, "QEMU": QEMU(v)},
		Inputs:  []build.Input{newLANScriptInput()},
	}
}

// QEMU is the part of the VM image that does not depend on the node image.
func QEMU(v versions.Combination) *build.Image {
	image := deriveFromBase(v, "qemu")
	image.IsShared = true
	return image
}

// Services is the lab's DNS server and registry. Its image is named "internet".
func Services(v versions.Combination) *build.Image {
	return &build.Image{
		Name:     "internet",
		IsShared: true,
		Files:    assets.MustReadTree("internet"),
		Parents:  build.Parents{"NODE": Node(v), "SERVERS": deriveFromBase(v, "servers")},
		Inputs:   append(listComponents(v), newLANScriptInput()),
	}
}

func newBaseImage(suite string) *build.Image {
	return &build.Image{
		Name:     "base",
		IsShared: true,
		Files:    assets.MustReadTree("base"),
		Parents:  build.Parents{"DEBIAN": build.NewDebianImage(suite)},
	}
}

func deriveFromBase(v versions.Combination, name string) *build.Image {
	return &build.Image{Name: name, Files: assets.MustReadTree(name), Parents: build.Parents{"BASE": Base(v)}}
}

// newSystemImage returns Debian with the containerd of v. Only containerd's binaries
// differ between combinations, so a scenario finds the same tools and unit files in each.
func newSystemImage(v versions.Combination) *build.Image {
	system := deriveFromBase(v, "system")
	suite, isPackaged := v.FindContainerdSuite()
	if suite == v.Debian {
		return system
	}
	image := &build.Image{Name: "system", Parents: build.Parents{"SYSTEM": system}}
	if isPackaged {
		image.Files = readDockerfile("containerd/packaged")
		image.Parents["OTHER"] = newBaseImage(suite)
		return image
	}
	const module = "github.com/containerd/containerd/v2"
	image.Files = readDockerfile("containerd/built")
	for _, name := range []string{"containerd", "containerd-shim-runc-v2", "ctr"} {
		image.Inputs = append(image.Inputs, build.NewProgramInput(build.Program{
			Name: name, Module: module + "@v" + v.Containerd, Package: module + "/cmd/" + name,
			LinkerFlags: []string{"-X", module + "/version.Version=v" + v.Containerd},
		}, build.NativeArch))
	}
	return image
}

// readDockerfile returns a build context that holds only the asset NAME.Dockerfile.
func readDockerfile(name string) map[string][]byte {
	return map[string][]byte{build.Dockerfile: assets.MustReadFile(name + ".Dockerfile")}
}

// newLANScriptInput adds the script that connects a container to the lab's LAN.
func newLANScriptInput() build.Input {
	return build.NewScriptInput("root/usr/local/lib/lab/plug", assets.MustReadFile("lan/plug"))
}
