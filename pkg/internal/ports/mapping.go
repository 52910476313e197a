package ports

// Mapping is what a port is mapped to. Two mappings are the same where == says so, and nothing compares their
// parts. So a field that is added here is diffed, claimed and proved with the rest.
type Mapping struct {
	// Target has the PROXY flags too. It is zero where the text is malformed, a template or unknown.
	Target Target
	// Unparsed is the text where there is no Target.
	Unparsed string
	// Sources is whom the mapping's own list admits. Other lists may lie on the way too.
	Sources Sources
	// Trusts is whose PROXY header the port believes, where it accepts one and that is set for each port.
	Trusts Sources
}

// To returns a mapping to the target.
func To(target Target) Mapping { return Mapping{Target: target} }

// ReadMapping returns the mapping that a file's text stands for. The error says why it has no Target.
func ReadMapping(text string) (Mapping, error) {
	target, err := ReadTarget(text)
	if err != nil {
		return Mapping{Unparsed: text}, err
	}
	return To(target), nil
}

// Known reports whether the mapping's target could be read.
func (m Mapping) Known() bool { return m.Target != Target{} }
