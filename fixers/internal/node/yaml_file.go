package node

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/nodemend/nodemend/fixers/internal/edit"
)

// YAMLFile is the first document of a file that holds one Kubernetes object.
type YAMLFile struct {
	edit.YAMLDocument
	Path string
	data []byte
}

// ParseYAMLFile parses data, the content of the file at path. Its error is an [*InvalidFileError].
func ParseYAMLFile(path string, data []byte) (*YAMLFile, error) {
	documents, err := edit.ParseYAML(data)
	syntax, isSyntaxError := errors.AsType[*edit.SyntaxError](err)
	switch {
	case err != nil && bytes.Contains(data, []byte{0}):
		return nil, &InvalidFileError{Path: path, Cause: "the file holds NUL bytes, as after a power loss"}
	case isSyntaxError:
		return nil, &InvalidFileError{Path: path, Line: syntax.Line, Cause: syntax.Message}
	case len(documents) == 0:
		return nil, &InvalidFileError{Path: path, Cause: "the file is empty"}
	}
	return &YAMLFile{YAMLDocument: documents[0], Path: path, data: data}, nil
}

// Decode fills object as Kubernetes does: by way of JSON, so that a number is not
// accepted for a string. Its error is an [*InvalidFileError].
func (f *YAMLFile) Decode(object any) error {
	converted, err := yaml.YAMLToJSON(f.data)
	if err != nil {
		return &InvalidFileError{Path: f.Path, Cause: "the YAML has no JSON equivalent"}
	}
	if err = json.Unmarshal(converted, object); err == nil {
		return nil
	}
	var key []string
	if semantic, found := errors.AsType[*json.SemanticError](err); found {
		key = slices.Collect(semantic.JSONPointer.Tokens())
	}
	return f.NewFieldError("has the wrong type or format", key...)
}

// FindUnknownField returns an [*InvalidFileError] for the first field that the type T does not
// have, or nil. Kubernetes ignores such a field, so a misspelled one has no effect.
func (f *YAMLFile) FindUnknownField[T any]() error {
	converted, err := yaml.YAMLToJSON(f.data)
	if err == nil {
		err = json.Unmarshal(converted, new(T), json.RejectUnknownMembers(true))
	}
	if semantic, isSemantic := errors.AsType[*json.SemanticError](err); isSemantic && errors.Is(err, json.ErrUnknownName) {
		return f.NewFieldError("is not a known field, and is ignored", slices.Collect(semantic.JSONPointer.Tokens())...)
	}
	return nil
}

// NewFieldError returns an [*InvalidFileError] for the field at key, with the line
// of that field or else of its nearest ancestor.
func (f *YAMLFile) NewFieldError(problem string, key ...string) error {
	failure := &InvalidFileError{Path: f.Path, Cause: strings.Join(key, ".") + " " + problem}
	if len(key) == 0 {
		failure.Cause = "the document " + problem
	}
	for length := len(key); length >= 0 && failure.Line == 0; length-- {
		if value := f.Get(key[:length]...); value != nil {
			failure.Line = value.Line
		}
	}
	return failure
}
