package privacy

import "maps"

// FindIdentifiers maps each value that HideIdentifiers would hide in content to its type.
func FindIdentifiers(content string) map[string]string {
	found := newIdentifierMap()
	found.findIdentifiers(content)
	return found.identifiers
}

// Hide hides the identifiers in a later message of the same call, without changing any earlier placeholder.
// known holds results of FindIdentifiers, for values whose context is not in content.
func (m *IdentifierMap) Hide(content string, known map[string]string) string {
	maps.Copy(m.identifiers, known)
	return m.hideText(content)
}
