package kubeadm

import (
	"context"
	"fmt"
	"regexp"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/cluster"
	"github.com/nodemend/nodemend/fixers/internal/signature"
)

// JoinTokenExpired is the fault of a join whose bootstrap token the cluster does not have.
var JoinTokenExpired = fault.Fault{
	ID:      "join-token-expired",
	Summary: "The bootstrap token has expired, or the cluster never had it.",
	Remedy: "Run `kubeadm token create --print-join-command` on a control plane, and join with the command " +
		"it prints. Tokens last 24 hours.",
	Confirm:       "kubeadm token list",
	ConsequenceOf: []fault.ID{"clock-skew"},
	Breaks:        fault.ComponentNode,
	Check:         checkJoinTokenExpired,
	Detection:     "The cluster has not signed `cluster-info` with the token of the running or configured join.",
	Fix: "Prints the commands that create a token on a control plane and join with it. For a join that has " +
		"ended, pass the command after `--`, unless sudo logged it.",
	Signatures: []*signature.Signature{
		signature.Proves("could not find a JWS signature|is invalid for this cluster|there is no JWS signed token"),
		// kubeadm also logs this for a moment after a token is made.
		signature.Suggests("does not yet contain a JWS signature").Until(signature.KubeadmSucceeded),
		signature.Proves("failed to verify JWS signature"),
		// Some releases end the wait for a signature without saying what they waited for.
		signature.Suggests("abort connecting to API servers after timeout|cluster-info ConfigMap: client rate limiter Wait").
			Or("apiserver-port-blocked", "ca-hash-mismatch", "clock-skew", "control-plane-endpoint-unresolvable"),
		signature.Suggests("kubeadm-config", "Unauthorized", "failed to get config map|unable to fetch the kubeadm-config"),
		signature.Suggests("cannot create certificate signing request: Unauthorized"),
		signature.Suggests("the bootstrap token", "was not of the form"),
	},
	Messages: []string{
		`couldn't validate the identity of the API Server: could not find a JWS signature in the cluster-info ConfigMap for token ID "abcdef"`,
	},
}

var bootstrapTokenPattern = regexp.MustCompile(`^([a-z0-9]{6})\.[a-z0-9]{16}$`)

func checkJoinTokenExpired(ctx context.Context, pass *fault.Pass) ([]fault.Finding, error) {
	n := pass.Node
	target, err := cluster.GetPendingJoin(n)
	if err != nil {
		return nil, err
	}
	var evidence string
	parts := bootstrapTokenPattern.FindStringSubmatch(target.Token)
	switch isKnown, isValid := target.ClusterInfo.VerifyToken(target.Token); {
	case parts == nil:
		evidence = "the token is not six letters or digits, a dot, and sixteen more"
	case !isKnown && isTokenAccepted(ctx, n, target):
		return nil, fmt.Errorf("the cluster at %s accepts the token with the id %s, but has not signed cluster-info with it; "+
			"kube-controller-manager does that within seconds for a token with the signing usage", target.Endpoint, parts[1])
	case !isKnown:
		evidence = fmt.Sprintf("the cluster at %s has no token with the id %s", target.Endpoint, parts[1])
	case !isValid:
		evidence = fmt.Sprintf("the cluster at %s has a token with the id %s, but its second half is another", target.Endpoint, parts[1])
	default:
		return nil, nil
	}
	finding := fault.Finding{
		Evidence: []string{target.DescribeOrigin() + ": " + evidence},
		Remedy:   "Join with a new token, which only a control plane can make. It lasts 24 hours.",
	}
	AddRejoinCommands(target.JoinRequest, &finding)
	return []fault.Finding{finding}, nil
}

// isTokenAccepted reports whether the API server authenticates the join's token. It sends the token
// only to a server whose CA the join pins.
func isTokenAccepted(ctx context.Context, n *node.Node, target *cluster.JoinTarget) bool {
	authorities := target.ListPinnedCAs()
	if len(authorities) == 0 {
		return false
	}
	api, err := n.API.OpenWithToken(target.GetServerURL(), target.Token, authorities)
	if err == nil {
		_, err = api.GetRaw(ctx, "/apis") // every authenticated user may read it
	}
	return err == nil
}
