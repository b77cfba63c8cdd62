package kubeadm

import (
	"regexp"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
)

// AddRejoinCommands adds to finding the commands that get a token and the CA's hash from a
// control plane, and repeat join with them. The hash never comes from the unverified server.
func AddRejoinCommands(join *cluster.JoinRequest, finding *fault.Finding) {
	finding.OnControlPlane = `kubeadm token create --print-join-command | awk '{print "token=" $5, "hash=" $7}'`
	command := shellquote.Join("kubeadm", "join", join.Endpoint) + ` --token "${token:?}" --discovery-token-ca-cert-hash "${hash:?}"`
	script := `-e "s/\b(token|tlsBootstrapToken)(\"?: +[\"']?)[^\"', }\r]+/\1\2${token:?}/g"`
	if len(join.CACertHashes) > 0 {
		script += " -e " + shellquote.Join("s/"+escapeSedPattern(join.CACertHashes[0])+"/") + `"${hash:?}/"`
	}
	// The uploaded certificates are deleted after two hours.
	if join.CertificateKey {
		finding.OnControlPlane += `; echo "key=$(kubeadm init phase upload-certs --upload-certs | tail -n 1)"`
		command += ` --certificate-key "${key:?}"`
		script += ` -e "s/(certificateKey\"?: +[\"']?)[0-9a-f]+/\1${key:?}/"`
	}
	if join.Config != "" {
		finding.Commands = []string{"sed -E -i --follow-symlinks " + script + " " + shellquote.Join(join.Config)}
		command = shellquote.Join("kubeadm", "join", "--config", join.Config)
	}
	finding.Commands = append(finding.Commands, strings.TrimSpace(command+" "+strings.Join(join.Flags, " ")))
	if join.IsRunning {
		finding.Remedy += " The join that is waiting now will not succeed; end it with Ctrl-C."
	}
}

// escapeSedPattern returns the expression by which sed -E matches a text.
func escapeSedPattern(text string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(text), "/", `\/`)
}
