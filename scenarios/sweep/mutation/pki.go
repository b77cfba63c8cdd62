package mutation

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemend/nodemend/scenarios/sweep/inventory"
)

const generateKey = "openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256"

// unverifiedCertificate matches the certificates that no peer verifies during the Ready check.
var unverifiedCertificate = regexp.MustCompile(`(front-proxy-client|kubelet-client|kubelet|peer)\.crt$`)

func listPKIMutations(file *inventory.File, things *inventory.Inventory) []Mutation {
	var mutations []Mutation
	add := func(operator, target string, commands ...string) {
		m := newFileMutation(file, KindCertificate, operator, target, commands...)
		m.Identifier, m.isLikelyToBreak = matchFile(file, things), true
		if operator != "swap-key" && unverifiedCertificate.MatchString(file.Path) {
			m.isLikelyToBreak = false
		}
		mutations = append(mutations, m)
	}
	for _, certificate := range file.Certificates {
		target := file.Path
		if certificate.Field != nil {
			target = certificate.Field.Name + " in " + file.Path
		}
		for _, operator := range listCertificateOperators(certificate) {
			add(operator.name, target, wrapCertificateEdit(file, certificate, operator.commands)...)
		}
	}
	switch {
	case file.HasPrivateKey && len(file.Certificates) > 0:
		add("swap-key", file.Path, formatCommand(`pem=$(openssl x509 -in %s; `+generateKey+`)`, file.Path),
			formatCommand(`echo "$pem" >%s`, file.Path))
	case file.HasPrivateKey:
		add("swap-key", file.Path, formatCommand(generateKey+" >%s", file.Path))
	case file.HasPublicKey:
		add("swap-key", file.Path, formatCommand(generateKey+" | openssl pkey -pubout >%s", file.Path))
	}
	return mutations
}

// certificateOperator has commands that read old.crt and write new.crt, in the working directory.
type certificateOperator struct {
	name     string
	commands []string
}

func listCertificateOperators(certificate inventory.Certificate) []certificateOperator {
	subject := "/CN=" + strings.NewReplacer("/", `\/`, "+", `\+`).Replace(certificate.Issuer.CommonName)
	createCA := []string{
		generateKey + " >other-ca.key",
		formatCommand("openssl req -x509 -key other-ca.key -subj %s -days 3650 -out other-ca.crt", subject),
	}
	foreign := slices.Concat(createCA,
		[]string{"openssl x509 -in old.crt -CA other-ca.crt -CAkey other-ca.key -days 365 -out new.crt"})
	signer := formatCommand("-CA %s -CAkey %s", certificate.IssuerPath, certificate.IssuerKeyPath)
	if certificate.IsCA {
		foreign = slices.Concat(createCA, []string{"cp other-ca.crt new.crt"})
		signer = formatCommand("-key %s", certificate.IssuerKeyPath)
	}
	operators := []certificateOperator{{"use-other-ca", foreign}}
	if certificate.IssuerPath == "" {
		return operators
	}
	resign := func(firstYear, lastYear int) []string {
		return []string{fmt.Sprintf("openssl x509 -in old.crt %s -not_before %d0101000000Z -not_after %d0101000000Z -out new.crt",
			signer, firstYear, lastYear)}
	}
	return append(operators, certificateOperator{"expire", resign(2020, 2021)},
		certificateOperator{"postdate", resign(2090, 2091)})
}

// wrapCertificateEdit surrounds commands with those that extract the certificate and store the new one.
func wrapCertificateEdit(file *inventory.File, certificate inventory.Certificate, commands []string) []string {
	read, write := formatCommand("cp %s old.crt", file.Path), formatCommand("cat new.crt >%s", file.Path)
	if field := certificate.Field; field != nil {
		read = formatCommand("sed -n %s %s | base64 -d >old.crt", fmt.Sprintf("%ds/.*: //p", field.Line), file.Path)
		write = fmt.Sprintf(`sed -i "%ds|: .*|: $(base64 -w 0 new.crt)|" %s`, field.Line, quoteWord(file.Path))
	} else if file.HasPrivateKey {
		write = formatCommand("openssl pkey -in old.crt | cat new.crt - >%s", file.Path)
	}
	return slices.Concat([]string{`cd "$(mktemp -d)"`, read}, commands, []string{write})
}
