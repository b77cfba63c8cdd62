package inventory

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
)

// readScript prints the real path of a regular file, a line feed, and the start of its content.
const readScript = `[[ ! -f %[1]s ]] || { realpath %[1]s; head -c 65536 %[1]s; }`

// nodePath matches a clean absolute path without control characters.
var nodePath = regexp.MustCompile(`^(/[^/\x00-\x1f\x7f]+)+$`)

// isNodeFile reports whether name belongs to the node alone: a container shares the kernel's file systems.
func isNodeFile(name string) bool {
	root, _, _ := strings.Cut(strings.TrimPrefix(path.Clean(name), "/"), "/")
	return nodePath.MatchString(name) && !slices.Contains([]string{"proc", "sys", "dev", "boot"}, root)
}

// addFile records that owners read the file at name and, in turn, each file that its
// settings name. An empty fileType is derived from the content. It returns nil unless
// name is a regular file of the node.
func (d *discoverer) addFile(ctx context.Context, name string, fileType FileType, owners ...Owner) *File {
	if !isNodeFile(name) {
		return nil
	}
	file := d.files[name]
	if file == nil {
		realPath, content, _ := strings.Cut(d.run(ctx, readScript, name), "\n")
		if !isNodeFile(realPath) {
			return nil
		}
		file = parseFile(name, fileType, content)
		file.RealPath, d.files[name] = realPath, file
	}
	ownerCount := len(file.Owners)
	file.Owners = appendNew(file.Owners, owners...)
	if len(file.Owners) == ownerCount {
		return file
	}
	for _, setting := range slices.Concat(file.Flags, file.Fields) {
		d.addFile(ctx, setting.Value, "", owners...)
	}
	return file
}

func parseFile(name string, fileType FileType, content string) *File {
	file := &File{Path: name, Type: fileType}
	switch {
	case fileType == TypeState || fileType == TypeExecutable:
	case fileType == TypeUnit:
		file.Flags = parseFlags(content)
	case strings.HasPrefix(content, "\x7fELF") || strings.HasPrefix(content, "#!"):
		file.Type = TypeExecutable
	case strings.HasPrefix(content, "-----BEGIN "):
		blocks := parsePEM([]byte(content))
		file.Type, file.HasPrivateKey, file.HasPublicKey = TypePEM, blocks.hasPrivateKey, blocks.hasPublicKey
		if blocks.certificate != nil {
			file.Certificates = []Certificate{{Certificate: blocks.certificate}}
		}
	case path.Ext(name) == ".toml":
		file.Type, file.Fields = TypeTOML, parseAssignments(content)
	default:
		document, isMapping := parseDocument(content)
		file.Fields, file.Certificates = document.fields, document.certificates
		switch {
		case fileType == TypeManifest:
			file.Flags = parseFlags(content)
		case !isMapping:
			file.Type = TypeText
		case strings.HasPrefix(content, "{"):
			file.Type = TypeJSON
		default:
			file.Type = TypeYAML
		}
	}
	return file
}

// GetKeyPath returns the conventional path of the key of the certificate at certificatePath.
func GetKeyPath(certificatePath string) string {
	return strings.TrimSuffix(certificatePath, path.Ext(certificatePath)) + ".key"
}

// resolveIssuers finds the CA that signed each certificate, if the node has that CA's key.
func (d *discoverer) resolveIssuers(ctx context.Context) {
	files := d.listFiles()
	for _, issuer := range files {
		if issuer.Type != TypePEM || len(issuer.Certificates) == 0 || !issuer.Certificates[0].IsCA {
			continue
		}
		keyPath := GetKeyPath(issuer.Path)
		if d.run(ctx, "[[ ! -f %s ]] || echo present", keyPath) == "" {
			continue
		}
		for _, file := range files {
			for i := range file.Certificates {
				certificate := &file.Certificates[i]
				if certificate.CheckSignatureFrom(issuer.Certificates[0].Certificate) == nil {
					certificate.IssuerPath, certificate.IssuerKeyPath = issuer.Path, keyPath
				}
			}
		}
	}
}
