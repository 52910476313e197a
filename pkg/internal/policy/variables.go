package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// variables are what an expression sees of a row, by name. One that is missing is not known yet.
type variables map[string]any

func variableTypes() map[string]*cel.Type {
	text, list := cel.StringType, cel.ListType(cel.StringType)
	return map[string]*cel.Type{
		"port": cel.IntType, "protocol": text, "cluster": text, "ingress": text, "via": text, "scope": text,
		"sni": text, "owner": text, "targetNamespace": text, "targetService": text,
		"ips": list, "sourceRanges": list, "expiresIn": cel.DurationType,
	}
}

func variableNames() []string { return slices.Sorted(maps.Keys(variableTypes())) }

func declarations() []cel.EnvOption {
	var all []cel.EnvOption
	for name, t := range variableTypes() {
		all = append(all, cel.Variable(name, t))
	}
	return all
}

// variablesOf returns what is known of a row. Of a number that is not mapped yet, that is little.
func variablesOf(row inventory.Port, now time.Time) variables {
	v := variables{"port": int(row.Port), "cluster": row.Cluster, "ingress": row.Ingress}
	if row.Status == inventory.Opened || row.Status == inventory.Reserved {
		v["via"] = string(inventory.ViaIngress)
		if row.Owner != "" {
			v["owner"] = row.Owner
		}
		return v
	}
	name, _, _ := strings.Cut(row.Target, ":")
	namespace, service, qualified := strings.Cut(name, "/")
	if !qualified {
		namespace, service = "", name
	}
	maps.Copy(v, variables{
		"protocol": string(row.Protocol), "via": string(row.Via), "scope": string(row.Scope),
		"sni": row.SNI, "owner": row.Owner, "targetNamespace": namespace, "targetService": service,
		"ips": row.IPs.List(), "sourceRanges": ranges(row.SourceRanges), "expiresIn": expiresIn(row, now),
	})
	return v
}

// expiresIn is zero only for a port that stays, and negative for one that is overdue.
func expiresIn(row inventory.Port, now time.Time) time.Duration {
	if row.ExpiresAt.IsZero() {
		return 0
	}
	return cmp.Or(row.ExpiresAt.Sub(now).Truncate(time.Second), time.Nanosecond)
}

// ranges is the list of a row's JSON. A port that admits nobody has one entry, so that it does not count as open.
func ranges(s ports.Sources) []string {
	if s == ports.Nobody {
		return []string{string(s)}
	}
	return s.List()
}
