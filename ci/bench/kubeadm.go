package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodemend/nodemend/harness"
)

const (
	initScript = "kubeadm init --config " + harness.KubeadmConfigPath
	// initTimeout exceeds the sum of the two waits of kubeadm init, which are four minutes each.
	initTimeout = 10 * time.Minute
)

// initFault is a fault on which kubeadm init waits until its timeout.
type initFault struct {
	label string
	// settings are merged into the node's kubeadm config.
	settings string
	// blockedHost is a host that the node cannot reach, or "".
	blockedHost string
	// cause matches the output of nodemend kubeadm once it has named the fault.
	cause *regexp.Regexp
}

var initFaults = []initFault{
	{
		label:    "a blocked pause image",
		settings: "kind: ClusterConfiguration\nimageRepository: mirror.lab.test", blockedHost: "registry.k8s.io",
		cause: regexp.MustCompile(`(?m)^sandbox-image-unreachable: `),
	},
	{
		label:    "a cgroup driver mismatch",
		settings: "kind: KubeletConfiguration\ncgroupDriver: cgroupfs",
		cause:    regexp.MustCompile(`(?m)^cgroup-driver-mismatch: `),
	},
	{
		label:    "a bad API server flag",
		settings: "kind: ClusterConfiguration\napiServer: {extraArgs: [{name: no-such-flag, value: x}]}",
		cause:    regexp.MustCompile(`(?ms)^unrecognized-failure: .*unknown flag: --no-such-flag`),
	},
}

// benchmarkKubeadm times how soon nodemend kubeadm init names each fault, and how long plain kubeadm
// init takes to fail on it. Each run has a new node. The plain runs mostly wait, so they are
// concurrent; nodemend's runs follow one another meanwhile.
func benchmarkKubeadm(ctx context.Context, h *harness.Harness, results *table) error {
	named, failed := make([]time.Duration, len(initFaults)), make([]time.Duration, len(initFaults))
	group, ctx := errgroup.WithContext(ctx)
	for index, fault := range initFaults {
		group.Go(func() (err error) {
			failed[index], err = timeOnFaultyNode(ctx, h, fault, waitForInitFailure)
			return err
		})
	}
	group.Go(func() (err error) {
		// The plain runs need the CPU until they begin to wait.
		select {
		case <-time.After(time.Minute):
		case <-ctx.Done():
		}
		for index, fault := range initFaults {
			named[index], err = timeOnFaultyNode(ctx, h, fault, func(ctx context.Context, node *harness.Node) error {
				_, err := node.Start("nodemend "+initScript).WaitForMatch(ctx, fault.cause)
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	for index, fault := range initFaults {
		results.addRow("nodemend kubeadm init names "+fault.label, named[index], failed[index],
			"kubeadm init fails; the target ratio is 10")
	}
	return nil
}

// waitForInitFailure returns an error unless kubeadm init fails in its wait for the control plane.
func waitForInitFailure(ctx context.Context, node *harness.Node) error {
	_, err := node.RunAndMatch(ctx, initScript, regexp.MustCompile(`error execution phase wait-control-plane`))
	return err
}

// timeOnFaultyNode returns the duration of task on a new node that has fault and kubeadm's default timeouts.
func timeOnFaultyNode(ctx context.Context, h *harness.Harness, fault initFault,
	task func(context.Context, *harness.Node) error) (elapsed time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, initTimeout)
	defer cancel()
	_, err = timeLab(ctx, h, func(lab *harness.Lab) error {
		node, err := lab.AddNode(ctx, "cp", harness.Container)
		if err != nil {
			return err
		}
		err = node.PatchKubeadmConfig(ctx, fault.settings+"\n---\nkind: InitConfiguration\ntimeouts: null\n")
		if fault.blockedHost != "" {
			err = errors.Join(err, node.BlockHost(ctx, fault.blockedHost))
		}
		if err != nil {
			return err
		}
		start := time.Now()
		defer func() { elapsed = time.Since(start) }()
		return task(ctx, node)
	})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", fault.label, err)
	}
	return elapsed, nil
}
