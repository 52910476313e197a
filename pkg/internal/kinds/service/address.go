package service

import (
	"portctl/pkg/internal/address"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// Address returns an address as an ingress. It has no ports of its own, and keeps reservations for the Services on it.
func Address(site *ingress.Site, name string) *ingress.Candidate {
	layer := ingress.AddressLayer(site.Cluster, name)
	c := candidate(site, layer, nil)
	c.Load = func(ingress.Target) (*ingress.Ingress, error) {
		return newIngress(site, layer, address.On(name), reservations{}), nil
	}
	return c
}

type reservations struct{}

// Admit implements ingress.Driver.
func (reservations) Admit(ports.Key, ingress.Mapping) error {
	return fault.New(fault.Refused, "an address takes ports only through its Services").WithHint("pass --via service and --ip")
}

// Write implements ingress.Driver.
func (reservations) Write(*ingress.Ingress, *repofiles.Changes) {}

// Check implements ingress.Driver.
func (reservations) Check(*ingress.Ingress, *ingress.Report) {}

// CheckChange implements ingress.Driver.
func (reservations) CheckChange(_, _ *ingress.Ingress, _ ingress.Delta, _ *ingress.Report) {}
