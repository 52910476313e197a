package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	at "portctl/pkg/internal/testkit/accesstest"
)

// Call sends a request, and decodes a good answer into reply unless that is nil.
func (c *Cluster) Call(method, path, body string, reply any) error {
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

// Get reads an object that must exist.
func Get[T any](t *testing.T, c *Cluster, path string) (object T) {
	t.Helper()
	at.Check(t, c.Call(http.MethodGet, path, "", &object))
	return object
}

// Metadata names an object.
type Metadata struct{ Name, Namespace string }

// Manifest is one YAML document, as it was written.
type Manifest struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   Metadata
	Text       string `yaml:"-"`

	ofTraefik bool
}

// Manifests returns the documents that are Kubernetes objects.
func Manifests(t *testing.T, text string) []Manifest {
	t.Helper()
	var all []Manifest
	for _, document := range regexp.MustCompile(`(?m)^---.*$`).Split(text, -1) {
		m := Manifest{Text: document}
		at.Check(t, yaml.Unmarshal([]byte(document), &m))
		if m.APIVersion != "" {
			all = append(all, m)
		}
	}
	return all
}

// collection asks the server where objects of m's kind live, and makes their namespace.
func (c *Cluster) collection(m Manifest) (string, error) {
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
	if err := c.Call(http.MethodGet, path, "", &served); err != nil {
		return "", fmt.Errorf("%s is not served: %w", m.APIVersion, err)
	}
	for _, r := range served.Resources {
		switch {
		case r.Kind != m.Kind || strings.Contains(r.Name, "/"):
		case r.Namespaced:
			namespace := cmp.Or(m.Metadata.Namespace, "default")
			err := c.Call(http.MethodPatch, "/api/v1/namespaces/"+namespace+"?fieldManager=setup",
				fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %q}}", namespace), nil)
			return path + "/namespaces/" + namespace + "/" + r.Name, err
		default:
			return path + "/" + r.Name, nil
		}
	}
	return "", fmt.Errorf("%s is not served in %s", m.Kind, m.APIVersion)
}

// Apply stores an object, with strict field validation, and decodes what the server made of it.
func (c *Cluster) Apply(m Manifest, stored any) error {
	path, err := c.collection(m)
	if err != nil {
		return err
	}
	return c.Call(http.MethodPatch, path+"/"+m.Metadata.Name+"?fieldManager=test&force=true&fieldValidation=Strict", m.Text, stored)
}

// MustApply stores every object of a text.
func (c *Cluster) MustApply(t *testing.T, text string) {
	t.Helper()
	for _, m := range Manifests(t, text) {
		at.Check(t, c.Apply(m, nil))
	}
}

// SetStatus does a controller's work: it stores the status that the text gives an object.
func (c *Cluster) SetStatus(t *testing.T, text string) {
	t.Helper()
	m := Manifests(t, text)[0]
	path, err := c.collection(m)
	at.Check(t, err)
	at.Check(t, c.Call(http.MethodPatch, path+"/"+m.Metadata.Name+"/status?fieldManager=controller&force=true", m.Text, nil))
}

// Delete removes an object.
func (c *Cluster) Delete(m Manifest) error {
	path, err := c.collection(m)
	if err != nil {
		return err
	}
	return c.Call(http.MethodDelete, path+"/"+m.Metadata.Name, "", nil)
}

// Await fails the test unless try succeeds in time.
func Await(t *testing.T, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(awaitLimit); ; time.Sleep(50 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			at.Check(t, err)
			return
		}
	}
}
