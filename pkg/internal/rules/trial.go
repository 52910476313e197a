package rules

import (
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// Unmappable returns, for each of the numbers that no protocol could be mapped on, why not.
// It judges each as if it were the ingress's only mapping, so it costs nothing for the others.
func Unmappable(s Subject, numbers []ports.Port) []Finding {
	refusals := func(protocol ports.Protocol) []Finding {
		trial := *s.In
		trial.Mappings, trial.Pins = map[ports.Key]ingress.Mapping{}, nil
		for _, p := range numbers {
			trial.Mappings[ports.Key{Protocol: protocol, Port: p}] = ingress.Mapping{}
		}
		c := &checker{s, ingress.Report{At: s.In.Position}}
		c.In = &trial
		c.ownPorts()
		trial.Driver.Check(&trial, &c.Report)
		return slices.DeleteFunc(c.Sorted(), func(f Finding) bool {
			return f.Severity != Error && !f.RefusesIfNew || !trial.Has(ports.Key{Protocol: protocol, Port: f.Port})
		})
	}
	found := refusals(ports.TCP)
	if len(found) > 0 {
		onUDP := refusals(ports.UDP)
		found = slices.DeleteFunc(found, func(f Finding) bool {
			return !slices.ContainsFunc(onUDP, func(o Finding) bool { return o.Port == f.Port })
		})
	}
	for i := range found {
		found[i].Severity, found[i].Message = Error, "a reservation of "+found[i].Port.String()+" could not be mapped: "+found[i].Message
	}
	return found
}
