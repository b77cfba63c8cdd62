package inventory

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	flagPattern = regexp.MustCompile(`(?:^|[\s"'=])--([a-z][a-z0-9-]*)=([^\s"']+)`)
	// assignmentPattern matches a line of a TOML or systemd file that has a scalar value.
	assignmentPattern = regexp.MustCompile(`^\s*((\w+)\s*=\s*("?))([^\s"\[{]+)"?\s*$`)
)

// parseFlags returns each --name=value outside of comments.
func parseFlags(content string) []Setting {
	var flags []Setting
	for index, line := range strings.Split(content, "\n") {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") {
			continue
		}
		for _, match := range flagPattern.FindAllStringSubmatch(line, -1) {
			prefix := "--" + match[1] + "="
			flags = append(flags, Setting{
				Name: match[1], Value: match[2], Line: index + 1, Prefix: prefix, IsAlone: line == "- "+prefix+match[2],
			})
		}
	}
	return flags
}

func parseAssignments(content string) []Setting {
	var fields []Setting
	for index, line := range strings.Split(content, "\n") {
		if match := assignmentPattern.FindStringSubmatch(line); match != nil {
			fields = append(fields, Setting{
				Name: match[2], Path: match[2], Value: match[4], Line: index + 1, Prefix: match[1],
				IsQuoted: match[3] != "", IsAlone: true,
			})
		}
	}
	return fields
}

// documentParser collects the scalars of a YAML or JSON document.
type documentParser struct {
	lines        []string
	fields       []Setting
	certificates []Certificate
}

// parseDocument returns false unless content is a YAML or JSON mapping.
func parseDocument(content string) (documentParser, bool) {
	parser := documentParser{lines: strings.Split(content, "\n")}
	var root yaml.Node
	if yaml.Unmarshal([]byte(content), &root) != nil || len(root.Content) == 0 || root.Content[0].Kind != yaml.MappingNode {
		return parser, false
	}
	parser.visit(root.Content[0], nil, "")
	return parser, true
}

// visit walks node, which is the value of key or an item of that value.
func (p *documentParser) visit(node, key *yaml.Node, path string) {
	switch node.Kind {
	case yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			p.visit(node.Content[i+1], node.Content[i], strings.TrimPrefix(path+"."+node.Content[i].Value, "."))
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			p.visit(item, key, path)
		}
	case yaml.ScalarNode:
		p.addScalar(node, key, path)
	}
}

func (p *documentParser) addScalar(node, key *yaml.Node, path string) {
	if node.Value == "" || strings.HasPrefix(node.Value, "--") || node.Line > len(p.lines) {
		return
	}
	// Columns count characters.
	line := []rune(p.lines[node.Line-1])
	field := Setting{
		Name: key.Value, Path: path, Value: node.Value, Line: node.Line,
		IsQuoted: node.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0,
	}
	start, valueStart := 0, node.Column-1
	if key.Line == node.Line {
		start = key.Column - 1
	}
	if field.IsQuoted {
		valueStart++
	}
	if valueStart > len(line) {
		return
	}
	rest, isVerbatim := strings.CutPrefix(string(line[valueStart:]), node.Value)
	if !isVerbatim { // it has escapes, or spans lines
		return
	}
	field.Prefix = string(line[start:valueStart])
	field.IsAlone = strings.TrimSpace(string(line[:start])) == "" && strings.Trim(rest, `"' `) == ""
	if strings.HasSuffix(key.Value, "-data") {
		field.Value, field.IsEncoded = "", true
		decoded, _ := base64.StdEncoding.DecodeString(node.Value) // invalid data holds no certificate
		if certificate := parsePEM(decoded).certificate; certificate != nil {
			p.certificates = append(p.certificates, Certificate{Certificate: certificate, Field: &field})
		}
	}
	p.fields = append(p.fields, field)
}

type pemContent struct {
	certificate                 *x509.Certificate
	hasPrivateKey, hasPublicKey bool
}

func parsePEM(data []byte) (content pemContent) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		switch {
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			content.hasPrivateKey = true
		case strings.HasSuffix(block.Type, "PUBLIC KEY"):
			content.hasPublicKey = true
		case content.certificate == nil:
			content.certificate, _ = x509.ParseCertificate(block.Bytes) // nil for another kind of block
		}
	}
	return content
}
