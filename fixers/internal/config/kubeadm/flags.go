package kubeadm

import (
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"
)

// The flags of kubeadm that checks read or correct.
const (
	FlagAdvertiseAddress      = "apiserver-advertise-address"
	FlagConfig                = "config"
	FlagCRISocket             = "cri-socket"
	FlagIgnorePreflightErrors = "ignore-preflight-errors"
	FlagImageRepository       = "image-repository"
	FlagKubernetesVersion     = "kubernetes-version"
	FlagNodeName              = "node-name"
	FlagPodNetworkCIDR        = "pod-network-cidr"
	FlagSkipPhases            = "skip-phases"
)

// flagDefinition describes a flag of kubeadm 1.28 to 1.37.
type flagDefinition struct {
	// actions holds the subcommands that have the flag. It is nil for a global flag.
	actions   []Action
	shorthand string
	isBool    bool
	// isList is set if each use adds comma-separated items. Otherwise the last use takes precedence.
	isList bool
	// excludesConfig is set if kubeadm init and join refuse the flag together with --config.
	excludesConfig bool
	// secretVariable is the shell variable that replaces a secret value in a printed command.
	secretVariable string
	validate       func(value string) error
}

var (
	forInit     = []Action{ActionInit}
	forJoin     = []Action{ActionJoin}
	forInitJoin = []Action{ActionInit, ActionJoin}
	forUpgrade  = []Action{ActionUpgrade}
)

var flagDefinitions = map[string]flagDefinition{
	FlagConfig: {}, FlagIgnorePreflightErrors: {isList: true}, FlagSkipPhases: {isList: true}, "patches": {},
	"dry-run": {isBool: true}, "help": {isBool: true, shorthand: "h"}, "rootfs": {},

	"v": {shorthand: "v"}, "vmodule": {}, "log-file": {}, "log-file-max-size": {},
	"add-dir-header": {isBool: true}, "one-output": {isBool: true},
	"skip-headers": {isBool: true}, "skip-log-headers": {isBool: true},

	FlagAdvertiseAddress:  {actions: forInitJoin, excludesConfig: true, validate: validateAddress},
	"apiserver-bind-port": {actions: forInitJoin, excludesConfig: true, validate: validatePort},
	"certificate-key":     {actions: forInitJoin, excludesConfig: true, secretVariable: "key"},
	"token":               {actions: forInitJoin, excludesConfig: true, secretVariable: "token"},
	FlagCRISocket:         {actions: forInitJoin}, // older releases accept it with --config
	FlagNodeName:          {actions: forInitJoin},

	"apiserver-cert-extra-sans":  {actions: forInit, excludesConfig: true, isList: true},
	"cert-dir":                   {actions: forInit, excludesConfig: true},
	"control-plane-endpoint":     {actions: forInit, excludesConfig: true},
	FlagImageRepository:          {actions: forInit, excludesConfig: true, validate: validateRepository},
	FlagKubernetesVersion:        {actions: forInit, excludesConfig: true},
	FlagPodNetworkCIDR:           {actions: forInit, excludesConfig: true, validate: validateSubnets},
	"service-cidr":               {actions: forInit, excludesConfig: true, validate: validateSubnets},
	"service-dns-domain":         {actions: forInit, excludesConfig: true},
	"token-ttl":                  {actions: forInit, excludesConfig: true},
	"feature-gates":              {actions: []Action{ActionInit, ActionUpgrade}, excludesConfig: true},
	"skip-certificate-key-print": {actions: forInit, isBool: true},
	"skip-token-print":           {actions: forInit, isBool: true},
	"upload-certs":               {actions: forInit, isBool: true},

	"control-plane":                {actions: forJoin, excludesConfig: true, isBool: true},
	"discovery-file":               {actions: forJoin, excludesConfig: true},
	"discovery-token":              {actions: forJoin, excludesConfig: true, secretVariable: "discovery_token"},
	"tls-bootstrap-token":          {actions: forJoin, excludesConfig: true, secretVariable: "bootstrap_token"},
	"discovery-token-ca-cert-hash": {actions: forJoin, excludesConfig: true, isList: true},

	"discovery-token-unsafe-skip-ca-verification": {actions: forJoin, excludesConfig: true, isBool: true},

	"allow-experimental-upgrades":      {actions: forUpgrade, isBool: true},
	"allow-release-candidate-upgrades": {actions: forUpgrade, isBool: true},
	"certificate-renewal":              {actions: forUpgrade, isBool: true},
	"etcd-upgrade":                     {actions: forUpgrade, isBool: true},
	"force":                            {actions: forUpgrade, isBool: true, shorthand: "f"},
	"kubeconfig":                       {actions: forUpgrade},
	"output":                           {actions: forUpgrade, shorthand: "o"},
	"print-config":                     {actions: forUpgrade, isBool: true},
	"yes":                              {actions: forUpgrade, isBool: true, shorthand: "y"},
}

func (d flagDefinition) appliesTo(action Action) bool {
	return d.actions == nil || slices.Contains(d.actions, action)
}

func validateAddress(value string) error {
	if _, err := netip.ParseAddr(value); err != nil {
		return errors.New("an IP address")
	}
	return nil
}

func validatePort(value string) error {
	if _, err := strconv.ParseUint(value, 10, 16); err != nil {
		return errors.New("a port number")
	}
	return nil
}

func validateSubnets(value string) error {
	for subnet := range strings.SplitSeq(value, ",") {
		if _, err := netip.ParsePrefix(strings.TrimSpace(subnet)); err != nil {
			return errors.New("a subnet such as 10.244.0.0/16")
		}
	}
	return nil
}

func validateRepository(value string) error {
	if !reference.ReferenceRegexp.MatchString(value + "/name:tag") {
		return errors.New("an image repository such as registry.example.com/k8s, without a scheme or a final slash")
	}
	return nil
}
