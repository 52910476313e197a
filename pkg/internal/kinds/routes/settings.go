package routes

import (
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/repofiles"
)

// The settings of kinds that write routes.
const (
	FileSetting      = "routesFile"
	PlacementSetting = "routePlacement"
)

// Settings returns them as `init` takes them.
func Settings() []ingress.Setting {
	return []ingress.Setting{{
		Key: FileSetting, Flag: "routes-file", Usage: "the `PATH` that all new routes go to", Parse: repofiles.CleanYAMLPath,
		NewFile:     "# TCPRoutes and UDPRoutes, written by portctl. Apply this file without overriding namespaces.\n",
		NewFileNote: "add it to a kustomization that sets no namespace",
	}, {
		Key: PlacementSetting, Flag: "route-placement", Usage: "`target` puts a new route in any folder of its namespace, before the Gateway's file",
		Parse: func(text string) (string, error) {
			if text != "target" {
				return "", fault.New(fault.Usage, "there is no such placement").WithHint("use target, or '' to let portctl choose")
			}
			return text, nil
		},
	}}
}
