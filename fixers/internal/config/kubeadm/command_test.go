package kubeadm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
)

const bootstrapToken = "abcdef.0123456789abcdef"

func TestParseCommandAcceptsTypedAndPastedForms(t *testing.T) {
	const join = `kubeadm join 10.0.0.1:6443 --token "${token:?}" --control-plane`
	for expected, forms := range map[string][][]string{
		"kubeadm init --v=5 --pod-network-cidr=10.244.0.0/16": {
			{"kubeadm", "init", "-v=5", "--pod-network-cidr", "10.244.0.0/16"},
			{"sudo", "-E", "KUBECONFIG=/a/kubeadm.conf", "/usr/bin/kubeadm", "-v", "5", "init", "--pod_network_cidr=10.244.0.0/16"},
			{"\ufeffkubeadm init -v5 \\\r\n  --pod-network-cidr\u00a010.244.0.0/16\r\n"},
		},
		join: {
			{"kubeadm", "join", "10.0.0.1:6443", "--token", bootstrapToken, " --control-plane"},
			{"kubeadm", "join", "10.0.0.1:6443", `\`, "--token", bootstrapToken + `\`, " ", "\t--control-plane\r"},
			{"kubeadm join 10.0.0.1:6443 --token=" + bootstrapToken + ` \ --control-plane`},
		},
		"kubeadm join 10.0.0.1:6443 --new-switch --new-value=x": {
			{"kubeadm", "join", "--new-switch", "10.0.0.1:6443", "--new-value", "x"},
		},
		"kubeadm upgrade apply v1.34.3 --yes --etcd-upgrade=false": {
			{"kubeadm", "upgrade", "apply", "-y", "v1.34.3", "--etcd-upgrade=false"},
		},
	} {
		for _, words := range forms {
			command, err := kubeadm.ParseCommand(words)
			require.NoError(t, err, "%q", words)
			assert.Equal(t, expected, command.String(), "%q", words)
		}
	}
}

func TestParseCommandNamesTheCauseWithoutASecret(t *testing.T) {
	for line, expected := range map[string]string{
		"kubectl get pods":                              "does not run kubeadm",
		"kubeadm reset":                                 "expected kubeadm init, join",
		"kubeadm upgrade":                               "expected kubeadm init, join",
		"kubeadm init phase certs all":                  "single phase",
		"kubeadm init 'a":                               "cannot be split",
		"kubeadm init --node-name":                      "needs an argument",
		"kubeadm init --node-name --upload-certs":       "--node-name has no value",
		"kubeadm init --upload-certs=TOKEN":             "true or false",
		"kubeadm init -token=TOKEN":                     "two dashes",
		"kubeadm init \u2014token TOKEN":                "typographic dash",
		"kubeadm init TOKEN":                            "takes at most 0",
		"kubeadm init --pod-network-cidr 10.244.0.0":    "--pod-network-cidr must be a subnet",
		"kubeadm init --image-repository https://a.b/c": "without a scheme",
		"kubeadm init --config a --token TOKEN":         "--token together with --config",
		"kubeadm join --token TOKEN":                    "needs the API server's HOST:PORT",
		"kubeadm join TOKEN":                            "must be HOST:PORT",
		"kubeadm join a:1 --image-repository b":         "join has no flag --image-repository",
	} {
		_, err := kubeadm.ParseCommand([]string{strings.ReplaceAll(line, "TOKEN", bootstrapToken)})
		require.ErrorContains(t, err, expected, line)
		assert.NotContains(t, err.Error(), "0123456789abcdef", line)
	}
}

func TestFormattedCommandParsesToTheSameFlags(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := []string{"kubeadm", "init"}
		names := rapid.SampledFrom([]string{"node-name", "patches", "skip-phases", "future-flag"})
		for _, name := range rapid.SliceOf(names).Draw(t, "names") {
			words = append(words, "--"+name+"="+rapid.StringMatching(`[a-z][a-z $'";*,=-]*[a-z]`).Draw(t, "value"))
		}
		command, err := kubeadm.ParseCommand(words)
		require.NoError(t, err)
		reparsed, err := kubeadm.ParseCommand([]string{command.String()})
		require.NoError(t, err)
		assert.Equal(t, command, reparsed)
	})
}

func TestFindLastCommandReadsOnlyWhatSudoRan(t *testing.T) {
	const ran = "     ada : TTY=pts/0 ; PWD=/home/ada ; USER=root ; COMMAND="
	const first = ran + "/usr/bin/kubeadm init --config k.yaml\n"
	const firstCommand = "kubeadm init --config=/home/ada/k.yaml"
	for later, expected := range map[string]string{
		ran + "/usr/bin/kubeadm reset -f":                                          firstCommand,
		ran + "/usr/bin/kubeadm init --dry-run":                                    firstCommand,
		ran + "/usr/bin/grep kubeadm init":                                         firstCommand,
		ran + "/usr/bin/nodemend diagnose -- kubeadm init":                         firstCommand,
		"eve : user NOT in sudoers ; PWD=/ ; USER=root ; COMMAND=kubeadm init":     firstCommand,
		"eve : PWD=/x ; USER=root ; COMMAND=kubeadm init --a ' ; COMMAND=/bin/ls'": firstCommand,
		ran + "/usr/bin/nodemend kubeadm --yes init --node-name a":                 "kubeadm init --node-name=a",
		ran + "/usr/bin/kubeadm join a:1\n ada : (command continued) --v 2":        "kubeadm join a:1 --v=2",
	} {
		command := kubeadm.FindLastCommand(first + later)
		require.NotNil(t, command, later)
		assert.Equal(t, expected, command.String(), later)
	}
	assert.Nil(t, kubeadm.FindLastCommand(ran+"kubeadm join a:1\n"+ran+"kubeadm reset"))
}
