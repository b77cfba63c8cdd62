package steps

import (
	"slices"
	"sync"
	"time"
)

const (
	shortTimeout   = time.Minute
	defaultTimeout = 2 * time.Minute
	// kubeadmTimeout is longer than kubeadm's own timeouts.
	kubeadmTimeout = 5 * time.Minute
	// imagePullTimeout covers containerd 2.4, which dials an unresponsive registry up
	// to five times, for 30 s each, before it logs. See its isTransientTransportErr.
	imagePullTimeout = 3*time.Minute + 30*time.Second
)

// ListDefinitions returns every step. The runner, lint and "nodemend steps" all use this list.
func ListDefinitions() []*Definition { return compiledDefinitions() }

var compiledDefinitions = sync.OnceValue(func() []*Definition {
	definitions := slices.Concat(listLabDefinitions(), listCommandDefinitions(), listNodemendDefinitions(), listReadinessDefinitions())
	for _, definition := range definitions {
		definition.compile()
	}
	return definitions
})

func listLabDefinitions() []*Definition {
	return []*Definition{
		{
			Wording: `a node "N"`,
			Meaning: "Booted and healthy, containerd running, kubeadm not yet run. The name is its host name",
			Example: `Given a node "cp"`,
			Role:    RoleCreateNodes, timeout: kubeadmTimeout, handler: handle1(newNodeParam, addNode),
		},
		{
			Wording: `a container node "N"`,
			Meaning: "The same, but a kind node even if the other nodes are VMs",
			Example: `Given a container node "cp"`,
			Role:    RoleCreateNodes, timeout: kubeadmTimeout, handler: handle1(newNodeParam, addContainerNode),
		},
		{
			Wording: `an unprivileged container node "N"`,
			Meaning: "A kind node in a user namespace, as in unprivileged LXC",
			Example: `Given an unprivileged container node "cp"`,
			Role:    RoleCreateNodes, timeout: kubeadmTimeout, handler: handle1(newNodeParam, addUnprivilegedNode),
		},
		{
			Wording: `a cluster with the control plane "N"`,
			Meaning: "Already Ready",
			Example: `Given a cluster with the control plane "cp"`,
			Role:    RoleCreateNodes, timeout: kubeadmTimeout, handler: handle1(newNodeParam, addSingleNodeCluster),
		},
		{
			Wording: `a cluster with the control plane "N" and the worker "M"`,
			Meaning: "Both already Ready",
			Example: `Given a cluster with the control plane "cp" and the worker "w"`,
			Role:    RoleCreateNodes, timeout: kubeadmTimeout, handler: handle2(newNodeParam, newNodeParam, addTwoNodeCluster),
		},
		{
			Wording: `a cluster with the control plane "N" and the workers "M, O"`,
			Meaning: "All already Ready",
			Example: `Given a cluster with the control plane "cp" and the workers "w1, w2"`,
			Role:    RoleCreateNodes, timeout: kubeadmTimeout, handler: handle2(newNodeParam, newNodeListParam, addCluster),
		},
		{
			Wording: `the fault begins`,
			Meaning: "The steps from here to the next When or Then are the fault; those before are set-up",
			Example: `* the fault begins`,
			Role:    RoleFaultMarker, timeout: shortTimeout, handler: handle0(recordFaultStart),
		},
		{
			Wording: `"N" uses the image repository "REPO"`,
			Meaning: "In its kubeadm config",
			Example: `And "cp" uses the image repository "mirror.lab.test"`,
			Role:    RoleAction, timeout: shortTimeout, handler: handle2(nodeParam, textParam, setImageRepository),
		},
		{
			Wording: `"N" has no kubeadm config`,
			Meaning: "Removes it, as on a machine where flags are typed. What a container node needs moves to kubelet flags",
			Example: `And "cp" has no kubeadm config`,
			Role:    RoleAction, timeout: shortTimeout, handler: handle1(nodeParam, removeKubeadmConfig),
		},
		{
			Wording: `"N" has the kubeadm settings:`,
			Meaning: "Merges YAML documents, by kind, into its kubeadm config; null removes a setting",
			Example: `And "cp" has the kubeadm settings:`,
			Role:    RoleAction, timeout: shortTimeout, handler: handle2(nodeParam, textParam, patchKubeadmConfig),
		},
		{
			Wording: `"N" cannot reach "HOST"`,
			Meaning: "Its packets to a lab host or another node are dropped",
			Example: `And "cp" cannot reach "registry.k8s.io"`,
			Role:    RoleAction, timeout: shortTimeout, handler: handle2(nodeParam, hostParam, blockHost),
		},
		{
			Wording: `the repository "REPO" has no tags`,
			Meaning: "The lab's registry answers 404 for it",
			Example: `And the repository "mirror.lab.test/coredns" has no tags`,
			Role:    RoleAction, timeout: shortTimeout, handler: handle1(textParam, deleteTags),
		},
		{
			Wording: `no pod network is installed`,
			Meaning: "A later init is not followed by the add-on, which stays in /etc/lab/podnet.yaml",
			Example: `And no pod network is installed`,
			Role:    RoleAction, timeout: shortTimeout, handler: handle0(disablePodNetwork),
		},
		{
			Wording: rebootWording,
			Meaning: "Returns when it has booted again",
			Example: `When "cp" reboots`,
			Role:    RoleAction, timeout: defaultTimeout, handler: handle1(nodeParam, rebootNode),
		},
		{
			Wording: `"N" has the file "PATH":`,
			Meaning: "The doc string and a final newline; directories are created",
			Example: `And "cp" has the file "/etc/containerd/config.toml":`,
			Role:    RoleAction, timeout: shortTimeout, handler: handle3(nodeParam, textParam, textParam, writeFile),
		},
		{
			Wording: `"N" has a copy of "FROM" from "M" at "PATH"`,
			Meaning: "Copies a file between nodes",
			Example: `And "w" has a copy of "/root/.ssh/id_ed25519.pub" from "cp" at "/root/cp.pub"`,
			Role:    RoleAction, timeout: shortTimeout, handler: handle4(nodeParam, textParam, nodeParam, textParam, copyFile),
		},
		{
			Wording: `"N" has the local file "FILE" at "PATH"`,
			Meaning: "Copies a file from beside the feature file, with its mode",
			Example: `And "cp" has the local file "fix.sh" at "/root/fix.sh"`,
			Role:    RoleAction, timeout: defaultTimeout, handler: handle3(nodeParam, localFileParam, textParam, uploadFile),
		},
	}
}

func listCommandDefinitions() []*Definition {
	return []*Definition{
		{
			Wording: scriptWording,
			Meaning: "bash -e, as root; must succeed. kubectl works on a control plane",
			Example: `And "cp" runs "systemctl restart containerd"`,
			Role:    RoleScript, HasOutput: true, timeout: defaultTimeout, handler: handle2(nodeParam, scriptParam, runScript),
		},
		{
			Wording: `"N" runs:`,
			Meaning: "The same, with the doc string as the script",
			Example: `And "cp" runs:`,
			Role:    RoleScript, HasOutput: true, timeout: defaultTimeout, handler: handle2(nodeParam, scriptParam, runScript),
		},
		{
			Wording: `"N" tries "CMD"`,
			Meaning: "May fail or hang; later steps watch its output",
			Example: `When "cp" tries "kubectl get nodes"`,
			Role:    RoleAttempt, HasOutput: true, timeout: shortTimeout, handler: handle2(nodeParam, scriptParam, startScript),
		},
		{
			Wording: `"N" tries:`,
			Meaning: "The same, with the doc string as the script",
			Example: `When "cp" tries:`,
			Role:    RoleAttempt, HasOutput: true, timeout: shortTimeout, handler: handle2(nodeParam, scriptParam, startScript),
		},
		{
			Wording: `"N" runs kubeadm init`,
			Meaning: "With real preflight; must succeed. Then root gets a kubeconfig, and the pod network is applied",
			Example: `When "cp" runs kubeadm init`,
			Role:    RoleAction, HasOutput: true, timeout: kubeadmTimeout, handler: handle1(nodeParam, runInit),
		},
		{
			Wording: `"N" tries kubeadm init`,
			Meaning: "The same, but may fail or hang",
			Example: `When "cp" tries kubeadm init`,
			Role:    RoleAttempt, HasOutput: true, timeout: shortTimeout, handler: handle1(nodeParam, startInit),
		},
		{
			Wording: `"N" tries kubeadm init with "FLAGS"`,
			Meaning: "The same, with these flags in place of --config",
			Example: `When "cp" tries kubeadm init with "--pod-network-cidr 10.244.0.0/16"`,
			Role:    RoleAttempt, HasOutput: true, timeout: shortTimeout,
			handler: handle2(nodeParam, textParam, startInitWithFlags),
		},
		{
			Wording: `"N" finishes kubeadm init`,
			Meaning: "Waits for a running init; after one that failed, runs the remaining phases as diagnose prints them",
			Example: `And "cp" finishes kubeadm init`,
			Role:    RoleAction, HasOutput: true, timeout: kubeadmTimeout, handler: handle1(nodeParam, finishInit),
		},
		{
			Wording: `"M" joins "N"`,
			Meaning: "kubeadm join with a new token; must succeed",
			Example: `When "w" joins "cp"`,
			Role:    RoleAction, HasOutput: true, timeout: kubeadmTimeout, handler: handle2(nodeParam, nodeParam, runJoin),
		},
		{
			Wording: `"M" tries to join "N"`,
			Meaning: "The same, but may fail or hang",
			Example: `When "w" tries to join "cp"`,
			Role:    RoleAttempt, HasOutput: true, timeout: shortTimeout, handler: handle2(nodeParam, nodeParam, startJoin),
		},
		{
			Wording: `the output matches "RE"`,
			Meaning: "Watches the last command that a node ran or tried",
			Example: `Then the output matches "unknown service runtime\.v1"`,
			Role:    RoleWatch, timeout: kubeadmTimeout, handler: handle1(patternParam, watchOutput),
		},
		{
			Wording: `the "UNIT" log of "N" matches "RE"`,
			Meaning: "Watches a unit's journal, from its start",
			Example: `Then the "kubelet" log of "cp" matches "failed to get sandbox image" within 90s`,
			Role:    RoleWatch, timeout: imagePullTimeout, handler: handle3(textParam, nodeParam, patternParam, watchJournal),
		},
		{
			Wording: `"CMD" on "N" comes to print "RE"`,
			Meaning: "Repeats the command, which may fail, until its output matches",
			Example: `Then "kubectl get pods -A" on "cp" comes to print "CrashLoopBackOff"`,
			Role:    RoleWatch, timeout: defaultTimeout, handler: handle3(scriptParam, nodeParam, patternParam, watchScript),
		},
	}
}

func listNodemendDefinitions() []*Definition {
	return []*Definition{
		{
			Wording: `explain on "N" names "ID"`,
			Meaning: "nodemend explain, given the output that earlier steps matched, reports this as its first cause or as an alternative to it",
			Example: `And explain on "cp" names "cri-plugin-disabled"`,
			Role:    RoleSelfCheck, timeout: shortTimeout, handler: handle2(nodeParam, faultParam, assertExplanation),
		},
		{
			Wording: `the root cause on "N" is "ID"`,
			Meaning: "The first finding of nodemend diagnose or, if there is no finding, one of its warnings",
			Example: `And the root cause on "cp" is "cri-plugin-disabled"`,
			Role:    RoleDiagnosis, timeout: shortTimeout, handler: handle2(nodeParam, faultParam, assertRootCause),
		},
		{
			Wording: `the findings on "N" are "ID, ID"`,
			Meaning: "Exactly these, in any order. A listed id may be a warning; other warnings are ignored",
			Example: `And the findings on "cp" are "swap-enabled, uppercase-hostname"`,
			Role:    RoleDiagnosis, timeout: shortTimeout, handler: handle2(nodeParam, faultListParam, assertFindings),
		},
		{
			Wording: `nothing is wrong on "N"`,
			Meaning: "No finding, every check that applies ran, and no component is starting. Warnings are ignored",
			Example: `Then nothing is wrong on "cp"`,
			Role:    RoleDiagnosis, timeout: defaultTimeout, handler: handle1(nodeParam, assertNoFindings),
		},
		{
			Wording: `the warnings on "N" are "ID, ID"`,
			Meaning: "Exactly these warnings of nodemend diagnose, in any order",
			Example: `And the warnings on "cp" are "kubeconfig-missing"`,
			Role:    RoleDiagnosis, timeout: shortTimeout, handler: handle2(nodeParam, faultListParam, assertWarnings),
		},
		{
			Wording: `there is no warning on "N"`,
			Meaning: "nodemend diagnose reports no warning",
			Example: `And there is no warning on "cp"`,
			Role:    RoleDiagnosis, timeout: shortTimeout, handler: handle1(nodeParam, assertNoWarnings),
		},
		{
			Wording: `the "COMPONENT" component of "N" is "STATE"`,
			Meaning: "Repeats nodemend diagnose until the component is healthy, failing, blocked, not-applicable or unknown",
			Example: `And the "etcd" component of "cp" is "failing"`,
			Role:    RoleDiagnosis, timeout: defaultTimeout,
			handler: handle3(componentParam, nodeParam, componentStateParam, assertComponentState),
		},
		{
			Wording: `the first failing component of "N" is one of "COMPONENT, COMPONENT"`,
			Meaning: "In the dependency order of nodemend diagnose",
			Example: `And the first failing component of "cp" is one of "etcd, kube-apiserver"`,
			Role:    RoleDiagnosis, timeout: shortTimeout,
			handler: handle2(nodeParam, componentListParam, assertFirstFailingComponent),
		},
		{
			Wording: `the first finding on "N" matches "RE"`,
			Meaning: "Searches its summary, evidence, remedy, commands and plan",
			Example: `And the first finding on "cp" matches "unknown flag: --etcd-server"`,
			Role:    RoleDiagnosis, timeout: shortTimeout, handler: handle2(nodeParam, patternParam, assertFirstFindingMatches),
		},
		{
			Wording: `nodemend on "N" is given "FLAGS"`,
			Meaning: "Every later diagnose and fix there gets these flags, which may end with -- and a kubeadm command",
			Example: `And nodemend on "cp" is given "--manifest /root/app.yaml"`,
			Role:    RoleAction, timeout: shortTimeout, handler: handle2(nodeParam, flagsParam, setNodemendFlags),
		},
		{
			Wording: `nodemend on "N" is run by "USER"`,
			Meaning: "Through sudo, which the user must be allowed without a password",
			Example: `And nodemend on "cp" is run by "ubuntu"`,
			Role:    RoleAction, timeout: shortTimeout, handler: handle2(nodeParam, textParam, setNodemendUser),
		},
		{
			Wording: `"N" is fixed`,
			Meaning: "nodemend fix --yes succeeds, and a second run changes nothing",
			Example: `When "cp" is fixed`,
			Role:    RoleFix, timeout: kubeadmTimeout, handler: handle1(nodeParam, fixNode),
		},
		{
			Wording: `"N" is fixed with "FLAGS"`,
			Meaning: "The same, with more flags",
			Example: `When "cp" is fixed with "--mirror mirror.lab.test"`,
			Role:    RoleFix, timeout: kubeadmTimeout, handler: handle2(nodeParam, flagsParam, fixNodeWithFlags),
		},
		{
			Wording: `"N" runs the printed remedy`,
			Meaning: "Runs the commands of the first finding (or warning) as printed; the part for a control plane runs on the lab's first",
			Example: `When "cp" runs the printed remedy`,
			Role:    RolePrintedRemedy, HasOutput: true, timeout: kubeadmTimeout, handler: handle1(nodeParam, runPrintedRemedy),
		},
		{
			Wording: undoWording,
			Meaning: "Runs fix and undo: the node's files have their earlier content, mode, owner and link target, and the finding returns",
			Example: `Then undo takes back the fix on "cp"`,
			Role:    RoleSelfCheck, timeout: kubeadmTimeout, handler: handle1(nodeParam, assertUndo),
		},
		{
			Wording: undoWithFlagsWording,
			Meaning: "The same, with more flags for the fix",
			Example: `Then undo takes back the fix on "cp" with "--mirror mirror.lab.test"`,
			Role:    RoleSelfCheck, timeout: kubeadmTimeout, handler: handle2(nodeParam, flagsParam, assertUndoWithFlags),
		},
	}
}

func listReadinessDefinitions() []*Definition {
	return []*Definition{
		{
			Wording: readyWording,
			Meaning: "Its condition is Ready, its system pods run, a new pod on it reaches a Service by name, and nothing restarts meanwhile",
			Example: `Then "cp" is Ready`,
			Role:    RoleReady, timeout: defaultTimeout, handler: handle1(nodeParam, assertReady),
		},
		{
			Wording: `"N" is not Ready`,
			Meaning: "The node does not become Ready before the timeout",
			Example: `Then "w" is not Ready`,
			Role:    RoleNotReady, timeout: 20 * time.Second, handler: handle1(nodeParam, assertNotReady),
		},
	}
}
