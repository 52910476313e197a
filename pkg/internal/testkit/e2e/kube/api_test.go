//go:build e2e && unix

package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	at "portctl/pkg/internal/testkit/accesstest"
)

// call sends a request, and decodes a good answer into reply unless that is nil.
func (c *cluster) call(method, path, body string, reply any) error {
	request, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode/100 != 2:
		return fmt.Errorf("%s %s: %s\n%s", method, path, response.Status, data)
	case err != nil || reply == nil:
		return err
	}
	return json.Unmarshal(data, reply)
}

// get reads an object that must exist.
func get[T any](t *testing.T, c *cluster, path string) (object T) {
	t.Helper()
	at.Check(t, c.call(http.MethodGet, path, "", &object))
	return object
}

type metadata struct{ Name, Namespace string }

// manifest is one YAML document, as it was written.
type manifest struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   metadata
	text       string
}

// manifests returns the documents that are Kubernetes objects.
func manifests(t *testing.T, text string) []manifest {
	t.Helper()
	var all []manifest
	for _, document := range regexp.MustCompile(`(?m)^---.*$`).Split(text, -1) {
		m := manifest{text: document}
		at.Check(t, yaml.Unmarshal([]byte(document), &m))
		if m.APIVersion != "" {
			all = append(all, m)
		}
	}
	return all
}

// collection asks the server where objects of m's kind live, and makes their namespace.
func (c *cluster) collection(m manifest) (string, error) {
	path := "/apis/" + m.APIVersion
	if m.APIVersion == "v1" {
		path = "/api/v1"
	}
	var served struct {
		Resources []struct {
			Name, Kind string
			Namespaced bool
		}
	}
	if err := c.call(http.MethodGet, path, "", &served); err != nil {
		return "", fmt.Errorf("%s is not served: %w", m.APIVersion, err)
	}
	for _, r := range served.Resources {
		switch {
		case r.Kind != m.Kind || strings.Contains(r.Name, "/"):
		case r.Namespaced:
			namespace := cmp.Or(m.Metadata.Namespace, "default")
			err := c.call(http.MethodPatch, "/api/v1/namespaces/"+namespace+"?fieldManager=setup",
				fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %q}}", namespace), nil)
			return path + "/namespaces/" + namespace + "/" + r.Name, err
		default:
			return path + "/" + r.Name, nil
		}
	}
	return "", fmt.Errorf("%s is not served in %s", m.Kind, m.APIVersion)
}

// apply stores an object, with strict field validation, and decodes what the server made of it.
func (c *cluster) apply(m manifest, stored any) error {
	path, err := c.collection(m)
	if err != nil {
		return err
	}
	return c.call(http.MethodPatch, path+"/"+m.Metadata.Name+"?fieldManager=test&force=true&fieldValidation=Strict", m.text, stored)
}

// wantRejected requires an error with a phrase.
func wantRejected(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want an error with %q", err, phrase)
	}
}
