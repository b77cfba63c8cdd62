package input

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"debug/elf"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/nodemend/nodemend/fixers/internal/fault"
	"github.com/nodemend/nodemend/fixers/internal/node"
	"github.com/nodemend/nodemend/fixers/internal/node/certs"
	"github.com/nodemend/nodemend/fixers/internal/pki"
)

// DescribeDamage says which of component's files it could not use if it started now.
func DescribeDamage(n *node.Node, component fault.Component) []string {
	problems := describeFiles(n, List(n, component))
	if m, isValid := parseManifest(n.BestEffort(), string(component)); isValid {
		problems = append(problems, m.describeUnmountedFiles()...)
	}
	return problems
}

// DescribeDamagedPrograms is [DescribeDamage] for the programs alone.
func DescribeDamagedPrograms(n *node.Node, component fault.Component) []string {
	isSkipped := func(file File) bool { return file.kind != kindProgram || file.isShadowed }
	return describeFiles(n, slices.DeleteFunc(slices.Clone(List(n, component)), isSkipped))
}

func describeFiles(n *node.Node, files []File) []string {
	var problems []string
	for _, file := range files {
		problem := inspect(n.BestEffort(), file)
		if problem != "" && file.namedBy != "" {
			problem += " (named by " + file.namedBy + ")"
		}
		if problem != "" && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	return problems
}

// inspect says what is wrong with file. It returns "" for one that is valid, or that the caller may not read.
func inspect(n *node.Node, file File) string {
	info, err := n.Files.Stat(file.Path)
	switch {
	case file.kind == kindOptional, errors.Is(err, fs.ErrPermission):
		return ""
	case node.IsAbsent(err):
		return file.Path + " does not exist"
	case err != nil:
		return err.Error()
	case info.IsDir():
		return file.Path + " is a directory"
	case info.Size() == 0:
		return file.Path + " is empty"
	case file.kind == kindProgram && info.Mode()&0o111 == 0:
		return fmt.Sprintf("%s is not executable: its mode is %#o", file.Path, info.Mode().Perm())
	case file.kind == kindProgram:
		return inspectProgram(n, file.Path)
	case file.kind == kindPEM:
		return inspectPEM(n, file)
	case file.kind == kindCheckpoint && !json.Valid([]byte(n.ReadTrimmedFile(file.Path))):
		return file.Path + " is not valid JSON"
	case file.kind == kindKubeconfig:
		return inspectKubeconfig(n, file.Path)
	}
	return ""
}

func inspectProgram(n *node.Node, name string) string {
	file, err := n.Files.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	reader, isSeekable := file.(io.ReaderAt)
	magic := make([]byte, 2)
	if _, err := io.ReadFull(file, magic); !isSeekable || err == nil && string(magic) == "#!" {
		return ""
	}
	if _, err := elf.NewFile(reader); err != nil {
		return name + " is truncated, or is not a program"
	}
	return ""
}

func inspectPEM(n *node.Node, file File) string {
	data, err := n.Files.Read(file.Path)
	if err != nil {
		return ""
	}
	if block, _ := pem.Decode(data); block == nil {
		return file.Path + " holds no complete PEM block"
	}
	certificates := pki.Parse(data)
	if len(certificates) == 0 {
		if bytes.Contains(data, []byte("BEGIN CERTIFICATE")) {
			return file.Path + " holds a damaged certificate"
		}
		return ""
	}
	problem := describeValidity(certs.NewCertificateFile(n, file.Path, certificates), file.Path)
	if problem != "" && len(certificates) == 1 {
		return problem
	}
	if file.keyPath == "" {
		return ""
	}
	key, err := n.Files.Read(file.keyPath)
	if err != nil || len(key) == 0 {
		return "" // the key has its own entry
	}
	if _, err := tls.X509KeyPair(data, key); err != nil && file.keyPath == file.Path {
		return fmt.Sprintf("%s: %s", file.Path, strings.TrimPrefix(err.Error(), "tls: "))
	} else if err != nil {
		return fmt.Sprintf("%s and %s are not a pair: %s", file.Path, file.keyPath,
			strings.TrimPrefix(err.Error(), "tls: "))
	}
	return ""
}

func inspectKubeconfig(n *node.Node, name string) string {
	data, err := n.Files.Read(name)
	if err != nil {
		return ""
	}
	// The client library's errors have neither the field nor the line.
	file, err := node.ParseYAMLFile(name, data)
	if err == nil {
		err = cmp.Or(file.Decode(new(clientcmdv1.Config)), file.FindUnknownField[clientcmdv1.Config]())
	}
	if err != nil {
		return err.Error()
	}
	config, err := certs.ReadKubeconfig(n, name)
	switch {
	case config == nil && err != nil:
		return err.Error()
	case config == nil:
		return ""
	case len(config.Authorities) == 0 && config.ServerName != "":
		return name + " has no valid certificate-authority-data or certificate-authority"
	case config.Client.File == name && config.Client.Certificate != nil:
		return describeValidity(config.Client, "the client-certificate-data in "+name)
	}
	return ""
}

// describeValidity says that certificate, which is called subject, is not valid now, or returns "".
func describeValidity(certificate certs.CertificateFile, subject string) string {
	switch {
	case certificate.IsExpired():
		return subject + " expired at " + certificate.NotAfter.UTC().Format(time.RFC3339)
	case certificate.IsNotYetValid():
		return subject + " is not valid before " + certificate.NotBefore.UTC().Format(time.RFC3339)
	}
	return ""
}
