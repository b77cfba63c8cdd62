package cluster

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/fixers/internal/config/kubeadm"
	"github.com/nodemend/nodemend/fixers/internal/host"
	"github.com/nodemend/nodemend/fixers/internal/kubeapi"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/node/network"
	"github.com/nodemend/nodemend/fixers/internal/pki"
)

// JoinRequest is the join that a node is to make.
type JoinRequest struct {
	*kubeadm.Join
	// IsRunning is set while its kubeadm runs.
	IsRunning bool
	// commandSource names the command that makes the request, or is "".
	commandSource string
}

// GetServerURL returns the URL of the API server that the join names.
func (join *JoinRequest) GetServerURL() string { return "https://" + join.Endpoint }

// DescribeOrigin returns the file or command that holds the request.
func (join *JoinRequest) DescribeOrigin() string {
	return cmp.Or(join.Config, join.commandSource)
}

// GetJoinRequest returns the join that the user gave, or that is running, configured or logged, or nil.
var GetJoinRequest = node.Memoize(readJoinRequest)

func readJoinRequest(_ context.Context, n *node.Node) (*JoinRequest, error) {
	intent, running := node.GetKubeadmIntent(n), node.FindRunningCommand(n)
	isRunning := running != nil && running.Action == kubeadm.ActionJoin
	if isRunning && intent.Command == nil {
		intent = node.KubeadmIntent{Command: running, File: node.FindCommandConfig(n, running)}
	}
	request := &JoinRequest{IsRunning: isRunning}
	if intent.Command != nil {
		request.Join, request.commandSource = intent.Command.GetJoin(), intent.Command.Source
		if request.Join == nil {
			return nil, nil
		}
	} else if config, err := node.GetKubeadmConfig(n); err != nil || !config.Join {
		return nil, err
	}
	data, err := intent.File.Read(n.Files)
	if configured := kubeadm.ParseJoin(intent.File.Path, data); configured != nil {
		if typed := request.Join; typed != nil {
			configured.Flags, configured.NodeName = typed.Flags, cmp.Or(typed.NodeName, configured.NodeName)
		}
		request.Join = configured
	}
	if err != nil || request.Join == nil {
		return nil, err
	}
	return request, nil
}

// GetDiscoveryResponse returns the answer of the server at a URL to an anonymous request.
var GetDiscoveryResponse = node.MemoizeByName(fetchDiscoveryResponse)

func fetchDiscoveryResponse(ctx context.Context, n *node.Node, server string) (*kubeapi.DiscoveryResponse, error) {
	if !n.IsLive() {
		return nil, host.ErrRequiresLiveHost
	}
	response, err := n.Network.FetchClusterInfo(ctx, server)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrAPIDown, server, err)
	}
	return response, nil
}

// JoinTarget is a join, and the answer of the cluster that it names.
type JoinTarget struct {
	*JoinRequest
	*kubeapi.DiscoveryResponse
}

// ErrNoJoin means that there is no join request with a token.
const ErrNoJoin = host.NotApplicableError("no kubeadm join by token is given, running or configured")

// DiscoverCluster asks the cluster that the node's join names.
func DiscoverCluster(n *node.Node) (*JoinTarget, error) {
	join, err := GetJoinRequest(n)
	if err != nil {
		return nil, err
	}
	if join == nil || join.Endpoint == "" || join.Token == "" {
		return nil, ErrNoJoin
	}
	response, err := GetDiscoveryResponse(n, join.GetServerURL())
	if err != nil {
		return nil, err
	}
	if len(response.ClusterInfo.ListAuthorities()) == 0 {
		return nil, fmt.Errorf("%s does not show its cluster-info ConfigMap to a joining node", join.GetServerURL())
	}
	return &JoinTarget{join, response}, nil
}

// GetPendingJoin is [DiscoverCluster] for a node that has not joined. Afterwards the token
// in its config expires, and does no harm.
func GetPendingJoin(n *node.Node) (*JoinTarget, error) {
	if n.Files.Exists(node.GetKubeletKubeconfigPath(n)) {
		return nil, ErrNoJoin
	}
	return DiscoverCluster(n)
}

// ListPinnedCAs returns the cluster's CAs that the join names by their hash.
func (target *JoinTarget) ListPinnedCAs() []*x509.Certificate {
	return slices.DeleteFunc(target.ClusterInfo.ListAuthorities(), func(ca *x509.Certificate) bool {
		return !slices.ContainsFunc(target.CACertHashes, func(hash string) bool { return strings.EqualFold(hash, pki.ComputePublicKeyHash(ca)) })
	})
}

// ListTrustedCAs returns the CAs that the join trusts: by hash, or without any by
// its token's signature.
func (target *JoinTarget) ListTrustedCAs() []*x509.Certificate {
	if _, isValid := target.ClusterInfo.VerifyToken(target.Token); isValid && len(target.CACertHashes) == 0 {
		return target.ClusterInfo.ListAuthorities()
	}
	return target.ListPinnedCAs()
}

// VerifiedServer is the API server that a node belongs to or is to join, once it has
// proved to be that.
type VerifiedServer struct {
	*kubeapi.DiscoveryResponse
	Server string
	// Name is what its certificate must list, and Origin the file or process that says so.
	Name, Origin string
}

// FindVerifiedServer returns nil if there is no such server, it does not answer, or it is
// another. Other checks report those.
func FindVerifiedServer(n *node.Node) *VerifiedServer {
	if kubeconfig, _ := certs.GetKubeletKubeconfig(n); kubeconfig != nil { // recorded by Memoize
		response, err := GetDiscoveryResponse(n, kubeconfig.GetServerURL())
		if err == nil && pki.VerifyChain(kubeconfig.Authorities, response.Chain) {
			return &VerifiedServer{response, kubeconfig.GetServerURL(), kubeconfig.ServerName, kubeconfig.Path}
		}
	} else if target, err := GetPendingJoin(n); err == nil && pki.VerifyChain(target.ListTrustedCAs(), target.Chain) {
		return &VerifiedServer{target.DiscoveryResponse, target.GetServerURL(), network.ExtractHost(target.Endpoint), target.DescribeOrigin()}
	}
	return nil
}
